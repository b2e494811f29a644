package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	"github.com/spf13/cobra"

	"holdfast/internal/aws/eventhistory"
	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/inventory"
	"holdfast/internal/input/scan"
)

// This file lets `why` answer with nothing deployed. It reads the links on one call's path, each by its name, and then
// the event history of the calls that can change those.

// isUndeployed reports whether the flags leave the source open, and the credentials reach no table. Someone who may not
// read DynamoDB is refused whether or not there is one.
func (a *app) isUndeployed(cmd *cobra.Command, r *records) bool {
	namesDeployment := r.deployed.profile != "" || r.region != ""
	namesSnapshot := len(r.snapshot.paths) > 0 || r.snapshot.time != "" || r.snapshot.none
	if r.readsLogs() || namesDeployment || namesSnapshot {
		return false
	}
	table, cfg, err := a.open(cmd.Context(), &r.deployed)
	if err == nil {
		_, err = table.Accounts(cmd.Context())
	}
	api, isFromAWS := errors.AsType[smithy.APIError](err)
	if !isFromAWS || !slices.Contains([]string{"ResourceNotFoundException", "AccessDeniedException"}, api.ErrorCode()) {
		return false
	}
	warn(cmd, fmt.Sprintf("These credentials reach no table %s in %s (%s), so the account itself is read.",
		a.settings.Name, cfg.Region, api.ErrorCode()))
	return true
}

// pathReader gathers the facts on one call's path.
type pathReader struct {
	*ownAccount
	cmd      *cobra.Command
	flags    *input
	snapshot inventory.Snapshot
	facts    *fact.Set
	// service and region are where the changes to the resource's policy are logged. Either may be empty.
	service, region string
}

// openPath makes an archive of one call's path in the credentials' own account. What cannot be read is said, and left
// unknown.
func (a *app) openPath(cmd *cobra.Command, r *records, who caller, request access.Request) (*archive, error) {
	own, err := r.ownAccount(cmd.Context(), time.Now)
	if err != nil {
		return nil, err
	}
	p := &pathReader{ownAccount: own, cmd: cmd, flags: &r.input, facts: fact.NewSet()}
	p.snapshot.Account = own.id
	named := cmp.Or(who.account, cmp.Or(r.accounts...))
	account := cmp.Or(named, own.id)
	if who.workload.Holder != "" && account == own.id {
		p.readWorkload(who.workload)
		workload, err := a.archiveOf(cmd, p.result(), nil).workloadAt(who.workload, p.flags, time.Now())
		if err != nil {
			p.sayUnread()
			return nil, err
		}
		who = callerOfRole(workload.Role)
		account = cmp.Or(who.account, account)
	}
	if account != own.id {
		warn(cmd, fmt.Sprintf("The caller's policies were not read, since it is in %s and the credentials are for %s. "+
			"Ask again with a --profile for that account.", account, own.id))
	} else if exists := p.readCaller(who.holder); !exists {
		return nil, fmt.Errorf("there is no %s in account %s now: `holdfast history %[1]s --event-history` shows "+
			"whether it was deleted", who.holder, own.id)
	}
	p.readTarget(request, who.holder)
	p.add(cmd.Context(), &p.snapshot, []inventory.Query{{Kind: inventory.Organization}})
	p.sayUnread()
	if err := p.readChanges(who.holder); err != nil {
		return nil, err
	}
	ar := a.archiveOf(cmd, p.result(), []string{cmp.Or(named, own.id)})
	ar.isPresent = true
	return ar, nil
}

// result has all that has been read. The present counts as the last word, since the event history is minutes behind.
func (p *pathReader) result() *scan.Result {
	now := p.now()
	for _, f := range slices.Concat(p.snapshot.IAMFacts(now), p.snapshot.ResourceFacts()) {
		p.facts.Add(f)
	}
	p.snapshot.Policies, p.snapshot.Resources = nil, nil
	return &scan.Result{Facts: p.facts, Coverage: finding.Coverage{To: now.UTC().Truncate(time.Second)}}
}

func (p *pathReader) sayUnread() {
	for _, note := range inventory.Explain(p.snapshot.Unread) {
		warn(p.cmd, note)
	}
	for _, q := range p.snapshot.Gone {
		warn(p.cmd, fmt.Sprintf("There is no %s now.", q))
	}
}

// readWorkload reads a function's or an ECS service's role, or a service account's Pod Identity association.
func (p *pathReader) readWorkload(workload fact.Resource) {
	workload.Region = cmp.Or(workload.Region, p.present.Config.Region)
	queries := inventory.Lookups(p.id, workload)
	log, _ := parseCluster(p.flags.cluster) // workloadAt reports one that is wrong
	if workload.Holder.Kind() == fact.ServiceAccount && log.Cluster.Name != "" {
		queries = append(queries, inventory.Query{
			Kind: inventory.PodIdentity, Region: cmp.Or(log.Cluster.Region, workload.Region),
			Cluster: log.Cluster.Name, Name: workload.Holder.Name(),
		})
	}
	p.add(p.cmd.Context(), &p.snapshot, queries)
}

// readCaller reads a role or user, its groups, and the texts of their managed policies and its boundary. It reports
// false only if IAM says that there is no such holder.
func (p *pathReader) readCaller(h fact.Holder) bool {
	ctx, cancel := context.WithTimeout(p.cmd.Context(), readTimeout)
	defer cancel()
	edges, exists := p.readHolder(ctx, h)
	for _, edge := range slices.Clone(edges) {
		if edge.Grant.IsGroup() {
			ofGroup, _ := p.readHolder(ctx, fact.Holder(edge.Grant))
			edges = append(edges, ofGroup...)
		}
	}
	var managed []fact.Grant
	for _, edge := range edges {
		if arn := cmp.Or(fact.Grant(edge.Policy), edge.Grant); arn.IsManaged() && !slices.Contains(managed, arn) {
			managed = append(managed, arn)
		}
	}
	p.addPolicies(ctx, &p.snapshot, managed)
	return exists
}

// readHolder observes a role, user or group, and returns its edges.
func (p *pathReader) readHolder(ctx context.Context, h fact.Holder) (edges []fact.ObservedEdge, mayExist bool) {
	live, err := p.iam.WholeHolder(ctx, h)
	if err != nil {
		p.snapshot.Unread = append(p.snapshot.Unread, unreadOfIAM(string(h), err))
		return nil, true
	}
	if live == nil {
		return nil, false
	}
	spelled, _ := fact.HolderOfARN(live.ARN)
	seen := &fact.Fact{Op: fact.OpObserve, Holder: cmp.Or(spelled, h), Observed: &live.Observation}
	seen.Recall = &fact.Recall{Created: live.Created.UTC().Truncate(time.Second)}
	p.facts.Add(inventory.Stamp(seen, p.id, p.now()))
	return live.Edges, true
}

// readTarget reads the trust policy of the role that a call assumes, or the policy of the resource that it uses.
func (p *pathReader) readTarget(request access.Request, holder fact.Holder) {
	request.Resource = strings.Replace(request.Resource, hiddenAccount, ":"+p.id+":", 1)
	target, isTarget := request.Target()
	switch {
	case !isTarget:
	case cmp.Or(target.Account, p.id) != p.id:
		warn(p.cmd, fmt.Sprintf("The policy of %s was not read, since it is in %s. Ask again with a --profile for that "+
			"account.", target.Holder, target.Account))
	case target.Holder.IsResource():
		arn, _ := fact.ParseARN(request.Resource)
		p.service, p.region = arn.Service+".amazonaws.com", target.Region
		p.add(p.cmd.Context(), &p.snapshot, inventory.Lookups(p.id, target))
	case target.Holder.Key() != holder.Key():
		if _, exists := p.readHolder(p.cmd.Context(), target.Holder); !exists {
			warn(p.cmd, fmt.Sprintf("There is no %s now.", target.Holder))
		}
	}
}

// readChanges adds the event history. An error is about the flags: a history that cannot be read is only said.
func (p *pathReader) readChanges(holder fact.Holder) error {
	now, cfg := p.now(), p.present.Config
	options, err := p.flags.options(now)
	if err != nil {
		return err
	}
	source := eventhistory.Source{
		Regions: options.Scope.Regions, Scope: options.Scope, Now: now,
		Only: func(service, name string) bool { return p.canChangePath(service, name, holder) },
		Client: func(region string) eventhistory.API {
			return eventhistory.NewClient(cfg, region, eventhistory.CallsPerSecond)
		},
	}
	if len(source.Regions) == 0 {
		source.Regions = []string{cmp.Or(p.region, cfg.Region)}
	}
	since := cmp.Or(options.Scope.Since, now.Add(-eventhistory.DefaultSpan))
	warn(p.cmd, fmt.Sprintf("Searching the event history of %s and of IAM for changes since %s. "+
		"--since and --region widen that.", finding.List(source.Regions, 5), finding.Stamp(since)))
	read, err := scan.Run(p.cmd.Context(), options, source)
	if read == nil {
		return err
	}
	for _, problem := range read.Problems {
		warn(p.cmd, "Not read, so a change may be missed (cloudtrail:LookupEvents): "+problem)
	}
	for _, subject := range read.Facts.Subjects() {
		for _, f := range read.Facts.Own(subject) {
			p.facts.Add(f)
		}
	}
	return nil
}

// canChangePath picks the calls to search for. The event history answers two searches a second, so each one counts.
func (p *pathReader) canChangePath(service, name string, holder fact.Holder) bool {
	if service != cloudtrail.SourceIAM {
		return service == cloudtrail.SourceOrganizations || service == p.service
	}
	isOfUsers := strings.Contains(name, "User") || strings.Contains(name, "Group")
	decidesNoCall := strings.Contains(name, "InstanceProfile") || strings.HasPrefix(name, "List")
	return !decidesNoCall && (!isOfUsers || holder.Kind() != fact.Role)
}
