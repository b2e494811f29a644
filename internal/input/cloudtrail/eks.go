package cloudtrail

import (
	"cmp"
	"net/url"

	"holdfast/internal/core/fact"
)

func (c *call) clusterName() string {
	return cmp.Or(optional[string](c, "name"), optional[string](c, "clusterName"))
}

func (c *call) authMode() fact.AuthMode {
	return optional[struct{ AuthenticationMode fact.AuthMode }](c, "accessConfig").AuthenticationMode
}

func readCluster(c *call, f *fact.Fact) {
	f.Cluster = fact.Cluster{Region: c.AWSRegion, Name: c.clusterName()}
	f.Mode = c.authMode()
	if f.Cluster.Name == "" {
		c.failMissing("name")
	}
}

func readModeChange(c *call, f *fact.Fact) {
	if c.authMode() == "" && !optional[bool](c, "omitted") {
		c.isIrrelevant = true // some other part of the cluster's configuration
		return
	}
	readCluster(c, f)
}

// readPrincipal reads which access entry a call is about.
func readPrincipal(c *call, f *fact.Fact) {
	readCluster(c, f)
	f.Grant = f.Cluster.Grant()
	f.HolderARN = unescape(c.required("principalArn"))
	holder, isHolder := fact.HolderOfARN(f.HolderARN)
	f.Holder = holder
	c.isIrrelevant = !isHolder // the account's root user
}

// readEntry reads the creation or update of an access entry. An update that leaves the groups alone has no Entry.
func readEntry(c *call, f *fact.Fact) {
	readPrincipal(c, f)
	groups := optional[[]string](c, "kubernetesGroups")
	if f.Op == fact.OpCreateEntry || groups != nil {
		f.Entry = &fact.Entry{Type: optional[string](c, "type"), Groups: groups}
	}
}

func readAssociation(c *call, f *fact.Fact) {
	readPrincipal(c, f)
	f.Policy = unescape(optional[string](c, "policyArn"))
	if scope := optional[fact.AccessScope](c, "accessScope"); scope.Type != "" {
		f.Entry = &fact.Entry{Scope: scope}
	}
}

// unescape decodes an ARN that travelled in a URL's path.
func unescape(arn string) string {
	if plain, err := url.PathUnescape(arn); err == nil {
		return plain
	}
	return arn
}
