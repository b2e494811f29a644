package notice

import (
	"net/url"
	"regexp"
	"strings"
	"sync"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/service"
)

// Link leads to a page about a finding. Its host is one of a fixed few, and every value in it has been held to a
// pattern, so neither part has a character that HTML or Slack would need escaped, but for & in the URL.
type Link struct{ Label, URL string }

// consoles has the console of each partition. One that is not here gets no link, since a wrong one would mislead.
var consoles = map[string]string{
	"aws":        "https://console.aws.amazon.com",
	"aws-us-gov": "https://console.amazonaws-us-gov.com",
	"aws-cn":     "https://console.amazonaws.cn",
}

// consolePages has the page of each kind of holder that package service does not describe. A page that names the region
// is linked only where that is known.
var consolePages = map[string]string{
	fact.Role:   "/iam/home#/roles/details/{name}",
	fact.User:   "/iam/home#/users/details/{name}",
	fact.Group:  "/iam/home#/groups/details/{name}",
	clusterKind: "/eks/home?region={region}#/clusters/{name}",
}

const (
	clusterKind = "cluster"
	eventPage   = "/cloudtrailv2/home?region={region}#/events/{name}"
	// linkedHolders is how many holders get a link.
	linkedHolders = 3
)

// The forms that a value from a log must have to go into a link. No part of a name is only dots.
var (
	nameForm    = compileLater(`^\w[\w+=,.@-]{0,127}(/\w[\w+=,.@-]{0,127}){0,4}$`)
	projectForm = compileLater(`^\w[\w.-]{0,99}(/\.?\w[\w.-]{0,99}){1,6}$`)
	regionForm  = regexp.MustCompile(`^[a-z]{2}(-[a-z]{2,12}){1,3}-\d{1,2}$`)
	eventIDForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	callForm    = regexp.MustCompile(`^[A-Z]\w{0,63}$`)
)

// compileLater puts off a pattern with long counts, which would add milliseconds to every start.
func compileLater(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// links lists the pages of the change's event, the first few holders, the cluster and the project behind the change.
func links(f *finding.Finding, losses []finding.Loss) []Link {
	c := console{partition: partitionOf(f), account: f.Account}
	origin := f.Origin
	if eventIDForm.MatchString(origin.EventID) && callForm.MatchString(origin.EventName) {
		c.add(origin.EventName+" in CloudTrail", eventPage, origin.Region, origin.EventID)
	}
	var holders []string
	for _, loss := range losses {
		holders = append(holders, string(loss.Holder))
	}
	holders = distinct(holders)
	for _, name := range holders[:min(len(holders), linkedHolders)] {
		holder := fact.Holder(name)
		c.add(name, pageOf(holder.Kind()), origin.Region, holder.Name())
	}
	c.add(clusterKind+"/"+f.Cluster.Name, consolePages[clusterKind], f.Cluster.Region, f.Cluster.Name)
	if page := projectPage(origin.Project); page != "" {
		return append(c.links, Link{Label: origin.Project, URL: page})
	}
	return c.links
}

func pageOf(kind string) string {
	if k := service.KindNamed(kind); k != nil {
		return k.Console
	}
	return consolePages[kind]
}

// projectPage is the page of a repository, a pipeline or a workspace, which is given after its host. It is empty for
// any other host: a sign-in's issuer is the log's word, and need not be a site that anybody should visit.
func projectPage(project string) string {
	host, path, _ := strings.Cut(project, "/")
	if !projectForm().MatchString(path) {
		return ""
	}
	switch host {
	case "github.com", "gitlab.com", "buildkite.com", "app.pulumi.com":
		return "https://" + project
	case "app.terraform.io":
		organization, workspace, _ := strings.Cut(path, "/")
		return "https://app.terraform.io/app/" + organization + "/workspaces/" + workspace
	default:
		return ""
	}
}

// partitionOf goes by any ARN in the finding, or else by its cluster's region. It is empty if there is neither.
func partitionOf(f *finding.Finding) string {
	arns := []string{f.Actor}
	for _, e := range f.Evidence {
		arns = append(arns, e.Actor)
	}
	for _, loss := range f.Losses {
		arns = append(arns, string(loss.Grant))
	}
	partition := fact.PartitionOfARNs(arns...)
	if partition == "" && f.Cluster.Region != "" {
		return fact.Partition(f.Cluster.Region)
	}
	return partition
}

// console collects links to one account's pages.
type console struct {
	partition, account string
	links              []Link
}

// add makes a link from a page's template, unless a value that the page needs is missing or has the wrong form.
func (c *console) add(label, page, region, name string) {
	host := consoles[c.partition]
	regionFits := regionForm.MatchString(region) && fact.Partition(region) == c.partition
	lacksRegion := strings.Contains(page, "{region}") && !regionFits
	if host == "" || page == "" || lacksRegion || !fact.IsAccount(c.account) || !nameForm().MatchString(name) {
		return
	}
	domain := "amazonaws.com"
	if c.partition == "aws-cn" {
		domain += ".cn"
	}
	values := strings.NewReplacer("{name}", url.QueryEscape(name), "{path}", name, "{region}", region,
		"{account}", c.account, "{partition}", c.partition, "{domain}", domain)
	c.links = append(c.links, Link{Label: label, URL: host + values.Replace(page)})
}
