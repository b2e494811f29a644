// Package doctor checks an installation or its prerequisites, and says what to do about each fault.
//
// The preflight asks the SCPs about a sample of the calls, by caller:
//
//   - Whoever deploys: your credentials, or stacksets-exec-* in the units: In each region, creating a stack, a rule,
//     its targets and a queue. Creating a role. In the audit stack's region, creating the table, a topic and a
//     function. In a cluster's, a function and a filter.
//   - The forwarding role, under /holdfast/: events:PutEvents in each region.
//   - holdfast-evaluate-function: dynamodb:PutItem and sns:Publish.
//
// The CDK bootstrap's roles are not asked about. An exemption for the StackSet's role counts only if it ends in a
// wildcard. A condition on something that is not known beforehand, such as a source address or a tag, is unchecked.
//
// A region's trails count together. What they may lack, and the result:
//
//   - None is logging there, or none logs management events: Fault.
//   - Log only writes, or only reads: Fault.
//   - Leave out global services, in IAM's region: Fault.
//   - Exclude a service whose changes Holdfast follows, such as KMS: Fault.
//   - Select by anything but category, service and readOnly: Fault.
//   - Exclude another service, such as the RDS Data API: Warning, where denials are collected.
package doctor

import (
	"context"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Account looks into one account with a person's credentials.
type Account interface {
	ID(ctx context.Context) (string, error)
	// Trails lists the trails that are logging in a region. With an error, it still returns those that it could read.
	Trails(ctx context.Context, region string) ([]Trail, error)
	// RuleState is empty for a rule on the default bus that does not exist.
	RuleState(ctx context.Context, region, name string) (string, error)
	// QueueLength is 0 for a queue that does not exist.
	QueueLength(ctx context.Context, region, name string) (int, error)
	// ClusterLogs lists the kinds of log that a cluster writes, and Filters the subscriptions to its log group.
	ClusterLogs(ctx context.Context, region, cluster string) ([]string, error)
	Filters(ctx context.Context, region, cluster string) ([]string, error)
}

// AuditAccount also reads what only the audit account has.
type AuditAccount interface {
	Account
	// Subscribers lists the endpoints of a topic's confirmed subscriptions.
	Subscribers(ctx context.Context, topic string) ([]string, error)
	// UnreservedConcurrency is how many instances of functions Lambda runs at once, apart from those reserved.
	UnreservedConcurrency(ctx context.Context) (int, error)
	// Paused reads the pause switch, and StackInstances a StackSet. Each returns ErrMissing if there is none.
	Paused(ctx context.Context, parameter string) (bool, error)
	StackInstances(ctx context.Context, set StackSet) ([]StackInstance, error)
}

// Store is what the functions have recorded.
type Store interface {
	Accounts(ctx context.Context) ([]string, error)
	Backlogs(ctx context.Context, now time.Time) ([]store.Backlog, error)
	Health(ctx context.Context, account string, now time.Time) (store.Health, error)
	Reading(ctx context.Context, account string) (store.Reading, error)
	SnapshotBefore(ctx context.Context, subject fact.Subject, before time.Time) (*fact.Fact, error)
}

// Doctor checks the audit account, and any members that it has credentials for. The others it knows from the table.
type Doctor struct {
	Store    Store
	Settings *settings.Settings
	Region   string
	Audit    AuditAccount
	Members  []Account

	// isPreflight means that nothing has been deployed yet: no operator policy, and no relay.
	isPreflight bool
	checks      []Check
}

// Run makes every check. It fails only if it cannot find the installation, or tell whose some credentials are.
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
	accounts = slices.Concat(accounts, d.Settings.AccountIDs(), []string{audit})
	reachable := map[string]Account{audit: d.Audit}
	for _, member := range d.Members {
		id, err := member.ID(ctx)
		if err != nil {
			return nil, err
		}
		reachable[id] = member
		accounts = append(accounts, id)
	}
	slices.Sort(accounts)

	d.checkSettings()
	d.checkSubscribers(ctx, audit)
	d.checkBacklog(ctx, now)
	d.checkConcurrency(ctx, audit)
	d.checkPause(ctx, audit)
	for _, set := range d.stackSets(audit) {
		d.checkStackSet(ctx, set)
	}
	for _, id := range slices.Compact(accounts) {
		if d.Settings.Excludes(id) {
			d.about("account", id).unchecked("the settings exclude it from the audit", "")
			continue
		}
		d.checkHealth(ctx, id, now)
		if account := reachable[id]; account != nil {
			d.checkDelivery(ctx, id, account)
			d.checkDeadLetters(ctx, id, account, id == audit)
		}
	}
	for _, cluster := range d.clusters(audit) {
		d.checkCluster(ctx, cluster, reachable[cluster.Account])
	}
	return d.checks, nil
}
