// Package doctor checks an installation, and says what to do about each fault.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Account looks into one account with a person's credentials.
type Account interface {
	ID(ctx context.Context) (string, error)
	// Trail reports whether some trail logs a region's management events: its writes, and its reads too.
	Trail(ctx context.Context, region string) (writes, reads bool, err error)
	// RuleState is empty for a rule on the default bus that does not exist.
	RuleState(ctx context.Context, region, name string) (string, error)
	// QueueLength is 0 for a queue that does not exist.
	QueueLength(ctx context.Context, region, name string) (int, error)
	// Subscribers lists the endpoints of a topic's confirmed subscriptions.
	Subscribers(ctx context.Context, topic string) ([]string, error)
	// ClusterLogs lists the kinds of log that a cluster writes, and Filters the subscriptions to its log group.
	ClusterLogs(ctx context.Context, region, cluster string) ([]string, error)
	Filters(ctx context.Context, region, cluster string) ([]string, error)
}

// Status is how a check came out.
type Status string

// The statuses. Only a Fault makes the command fail.
const (
	OK        Status = "ok"
	Fault     Status = "fault"
	Unchecked Status = "unchecked"
)

// Check is one result. Its JSON is a public contract.
type Check struct {
	Status  Status `json:"status"`
	Name    string `json:"check"`
	Account string `json:"account,omitempty"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// Doctor checks the audit account, and any members that it has credentials for. The others it knows from the table.
type Doctor struct {
	Store    *store.Store
	Settings *settings.Settings
	Region   string
	Audit    Account
	Members  []Account

	checks []Check
}

// note records a check: as a fault if it could not be made or if it has a fix, and otherwise as passed.
func (d *Doctor) note(name, account string, err error, detail, fix string) {
	c := Check{OK, name, account, detail, fix}
	switch {
	case err != nil:
		c = Check{Fault, name, account, "could not be checked: " + err.Error(), "Run doctor with the policy " + d.Settings.Named("operator") + ", or with read access."}
	case fix != "":
		c.Status = Fault
	}
	d.checks = append(d.checks, c)
}

// Run makes every check.
func (d *Doctor) Run(ctx context.Context, now time.Time) ([]Check, error) {
	d.checks = nil
	audit, err := d.Audit.ID(ctx)
	if err != nil {
		return nil, err
	}
	accounts, err := d.Store.Accounts(ctx)
	if err != nil {
		return nil, err
	}
	d.subscribers(ctx, audit)
	d.backlog(ctx, now)
	inside := map[string]Account{audit: d.Audit}
	for _, member := range d.Members {
		id, err := member.ID(ctx)
		if err != nil {
			return nil, err
		}
		inside[id], accounts = member, append(accounts, id)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(accounts, d.Settings.AccountIDs(), []string{audit})))) {
		d.health(ctx, id, now)
		if account := inside[id]; account != nil {
			d.delivery(ctx, id, account)
			d.deadLetters(ctx, id, account, id == audit)
		}
	}
	for _, c := range d.Settings.Clusters {
		if c.Account == "" {
			c.Account = audit
		}
		d.cluster(ctx, c, inside[c.Account])
	}
	return d.checks, nil
}

func (d *Doctor) subscribers(ctx context.Context, audit string) {
	for _, topic := range [][2]string{{settings.AlertTopic, "email or slack.secret"}, {settings.AlarmTopic, "alarm_email"}} {
		name := d.Settings.Named(topic[0])
		endpoints, err := d.Audit.Subscribers(ctx, name)
		fix := ""
		if len(endpoints) == 0 {
			fix = "Set " + topic[1] + " in the settings and deploy, or subscribe to the topic. An email subscription counts once its link has been followed."
		}
		d.note("subscribers", audit, err, name+" has "+finding.Count(len(endpoints), "confirmed subscriber"), fix)
	}
}

func (d *Doctor) backlog(ctx context.Context, now time.Time) {
	marks, err := d.Store.Due(ctx, now.Add(-15*time.Minute), 1)
	if len(marks) == 0 {
		d.note("backlog", "", err, "no work is overdue", "")
		return
	}
	d.note("backlog", marks[0].Account, err, fmt.Sprintf("work (%s) has been due since %s", marks[0].Kind, finding.Stamp(marks[0].Due)),
		"Read the logs of the dispatch function and of the one for that work: see docs/runbook.md#overdue.")
}

// health reads what the functions have recorded about an account, since only they can assume its roles.
func (d *Doctor) health(ctx context.Context, id string, now time.Time) {
	h, err := d.Store.Health(ctx, id, now)
	deploy := "Deploy the member template in this account, in " + fact.IAMRegion(d.Region) + " too, and check its StackSet instance."
	switch {
	case err != nil:
		d.note("snapshot", id, err, "", "")
		return
	case strings.Contains(h.Error, "AssumeRole"):
		d.note("member role", id, nil, "the role "+d.Settings.ReadRole()+" cannot be assumed: "+h.Error, deploy+" An SCP can also refuse it.")
		return
	case h.Error != "" || h.Stale:
		d.note("snapshot", id, nil, strings.TrimSpace("no recent whole snapshot. "+h.Error), "Read the snapshot function's log: see docs/runbook.md#stale-snapshots.")
		return
	case h.Finished.IsZero():
		d.note("snapshot", id, nil, "there has been no snapshot yet",
			"Wait a few minutes after a deploy, or start one: aws lambda invoke --function-name "+d.Settings.Named("snapshot")+" /dev/stdout")
		return
	}
	d.note("snapshot", id, nil, "last finished at "+finding.Stamp(h.Finished), "")
	switch {
	case h.Silent || now.Sub(h.Finished) > 20*time.Minute && h.Heard.Before(h.Previous.Add(-time.Hour)):
		d.note("events", id, nil, "the event for the snapshot's own read has not arrived",
			"The account needs a trail that logs read and write management events, and the forwarding rule in "+fact.IAMRegion(d.Region)+
				". Run doctor with --member-profile for this account to see which is missing.")
	case h.Heard.IsZero():
		d.checks = append(d.checks, Check{Unchecked, "events", id, "the first heartbeat is not due yet", ""})
	default:
		d.note("events", id, nil, "last heartbeat at "+finding.Stamp(h.Heard), "")
	}
	role, err := d.Store.SnapshotBefore(ctx, fact.HolderSubject(id, fact.NewHolder(fact.Role, d.Settings.ReadRole())), now.Add(time.Second))
	has, fix := "none", ""
	if role != nil && role.Observed.Tags[settings.TemplateTag] != "" {
		has = role.Observed.Tags[settings.TemplateTag]
	}
	if has != d.Settings.MemberVersion() {
		fix = "Update the account's stack to the member template that `make synth` writes, or deploy again to update the StackSet."
	}
	d.note("member template", id, err, fmt.Sprintf("version %s at the last snapshot; these settings give %s", has, d.Settings.MemberVersion()), fix)
}

func (d *Doctor) delivery(ctx context.Context, id string, account Account) {
	for _, region := range d.Settings.AllRegions(d.Region) {
		switch writes, reads, err := account.Trail(ctx, region); {
		case !writes:
			d.note("trail", id, err, "no trail is logging in "+region, "EventBridge gets CloudTrail events only while a trail logs them: create a multi-region trail, or start the one that is there.")
		case !reads:
			d.note("trail", id, err, "the trail in "+region+" logs only writes", "Log read management events too: listings, denied reads and the heartbeat are reads.")
		default:
			d.note("trail", id, err, "a trail is logging in "+region, "")
		}
		name := d.Settings.Named(settings.ForwardChanges)
		state, err := account.RuleState(ctx, region, name)
		detail, fix := name+" forwards from "+region, ""
		if !strings.Contains(state, "ALL_CLOUDTRAIL") {
			detail, fix = name+" is missing from "+region+", or is not enabled for all management events", "Run `cdk deploy --all`; in a member, deploy its template in this region."
		}
		if fix != "" && region == fact.IAMRegion(region) {
			fix += " IAM's events appear only here, so until then Holdfast sees none."
		}
		d.note("rule", id, err, detail, fix)
	}
}

func (d *Doctor) deadLetters(ctx context.Context, id string, account Account, isAudit bool) {
	clean := true
	for _, q := range d.Settings.DeadLetterQueues(d.Region) {
		if !isAudit && !q.InMembers {
			continue
		}
		if n, err := account.QueueLength(ctx, q.Region, d.Settings.Named(q.Name)); n > 0 || err != nil {
			clean = false
			d.note("dead letters", id, err, fmt.Sprintf("%s in %s holds %s", d.Settings.Named(q.Name), q.Region, finding.Count(n, "message")),
				"Read their reason attribute, mend the cause, and run `holdfast redrive`.")
		}
	}
	if clean {
		d.note("dead letters", id, nil, "none", "")
	}
}

// maxFilters is how many subscriptions a log group takes.
const maxFilters = 5

func (d *Doctor) cluster(ctx context.Context, c settings.Cluster, account Account) {
	if c.Region == "" {
		c.Region = d.Region
	}
	if account == nil {
		d.checks = append(d.checks, Check{Unchecked, "cluster logs", c.Account, "the cluster " + c.Name + " needs --member-profile for its account", ""})
		return
	}
	kinds, err := account.ClusterLogs(ctx, c.Region, c.Name)
	if !slices.Contains(kinds, "audit") || !slices.Contains(kinds, "authenticator") {
		d.note("cluster logs", c.Account, err, "the audit or the authenticator log of "+c.Name+" is off",
			advice.EnableLogs(fact.Cluster{Region: c.Region, Name: c.Name}))
		return
	}
	filters, err := account.Filters(ctx, c.Region, c.Name)
	missing := slices.DeleteFunc([]string{d.Settings.Named("audit"), d.Settings.Named("authenticator")}, func(name string) bool { return slices.Contains(filters, name) })
	switch {
	case len(missing) == 0:
		d.note("cluster logs", c.Account, err, c.Name+" is relayed", "")
	case len(filters)+len(missing) > maxFilters:
		d.note("cluster logs", c.Account, err, fmt.Sprintf("the log group of %s has no free filter: it has %s", c.Name, finding.List(filters, maxFilters)),
			fmt.Sprintf("Holdfast needs %d more of the %d that a group takes: remove or merge others, then deploy again.", len(missing), maxFilters))
	default:
		d.note("cluster logs", c.Account, err, c.Name+" is not subscribed to the relay", "Run `cdk deploy --all`, or deploy the relay template in the cluster's account.")
	}
}

// TestAlert is an alert that every subscriber can tell from a real one.
func TestAlert(account, caller, id string, now time.Time) *finding.Finding {
	return &finding.Finding{
		Schema: finding.Schema, ID: "test-" + id, Revision: 1, Kind: finding.Test, Status: finding.Resolved, Severity: finding.High,
		Confidence: finding.Confirmed, Account: account, Tool: fact.CLI, Actor: caller, FirstSeen: now, LastSeen: now,
		Summary: "This is a test of Holdfast's alerts. Nothing was lost.", Cause: caller + " ran `holdfast doctor --send-test`.", Fix: "Nothing to do.",
		Losses: []finding.Loss{}, Evidence: []finding.Evidence{},
	}
}
