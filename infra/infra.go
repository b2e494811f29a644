// Package infra is Holdfast's CDK app. Nothing else imports CDK.
//
// The audit stack holds the bus, the table and the functions. A forwarding stack sends it another region's events, and
// a relay stack a region's cluster logs. Other accounts get templates with no assets, by a StackSet or by hand.
//
// The same code makes a release: plain templates for any account and home region, which need no CDK. See release.go.
package infra

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

// Options says what to synthesize.
type Options struct {
	Settings *settings.Settings
	// Account and Region are the audit account's. The account may be unknown, and the region is us-east-1 by default.
	Account, Region string
	// Binaries holds each function's binary under its name. Out is where the templates go, cdk.out by default.
	Binaries, Out string
	// Release, if set, is the folder to write a release to. Account and Region are then ignored.
	Release string
	// Visit, if set, sees every stack before it is synthesized, those that become files included.
	Visit func(awscdk.Stack)
}

// builder gathers the failures that synthesis meets, since CDK's constructors return none.
type builder struct {
	Options
	s   *settings.Settings
	err error
}

// Synthesize writes the cloud assembly, and the templates that are for other accounts.
func Synthesize(o Options) error {
	out, err := filepath.Abs(cmp.Or(o.Out, "cdk.out"))
	if err != nil {
		return err
	}
	o.Out = out
	o.Region = cmp.Or(o.Region, "us-east-1")
	b := &builder{Options: o, s: o.Settings}
	if b.isRelease() {
		b.Account, b.Region = "", releaseRegion(b.s)
	}
	b.checkSettings()
	if b.err != nil {
		return b.err
	}
	if err := os.MkdirAll(o.Out, 0o755); err != nil {
		return err
	}

	app := awscdk.NewApp(&awscdk.AppProps{Outdir: &o.Out, AnalyticsReporting: new(false)})
	main := b.auditStack(app)
	forwarding := b.forwardingStacks(app, main)
	b.relayStacks(app, main)
	if b.err != nil {
		return b.err
	}
	assembly := app.Synth(nil)
	for _, name := range forwarding {
		b.inlineTemplate(assembly, name)
	}
	if b.err == nil && b.isRelease() {
		return b.writeRelease()
	}
	return b.err
}

func (b *builder) fail(err error) { b.err = errors.Join(b.err, err) }

// regions lists every region that events are collected from, the home region first.
func (b *builder) regions() []string { return b.s.AllRegions(b.Region) }

// checkSettings finds the faults that show only once the audit account and its region are known. Each would otherwise
// fail half-way through a deploy, or deploy well and then lose events.
func (b *builder) checkSettings() {
	for _, region := range b.regions() {
		if fact.Partition(region) != fact.Partition(b.Region) {
			b.fail(fmt.Errorf("settings: region %s is not in the partition of %s, and events cannot cross partitions",
				region, b.Region))
		}
	}
	// A release has a template rule for this, since its home region is not known yet.
	if key, isSet := fact.ParseARN(b.s.KMSKey); isSet && key.Region != b.Region && !b.isRelease() {
		b.fail(fmt.Errorf("settings: kms_key is in %s, and the stack in %s can use only a key in its own region",
			key.Region, b.Region))
	}
	if b.s.Excludes(b.Account) {
		b.fail(fmt.Errorf("settings: organization.exclude names %s, the audit account, which always audits itself",
			b.Account))
	}
	for _, cluster := range b.s.Clusters {
		if !b.busAccepts(cluster.Account) {
			b.fail(fmt.Errorf("settings: the cluster %s is in the account %s, whose events the bus would refuse: "+
				"list the account under accounts, set organization.id, or leave it out if it is the audit account",
				cluster.Name, cluster.Account))
		}
		if b.isRelease() && cluster.Region == "" {
			b.fail(fmt.Errorf("settings: give the region of the cluster %s, since a release is for any home region",
				cluster.Name))
		}
	}
}

// isAudit reports whether an account in the settings is the audit account, which an empty one stands for.
func (b *builder) isAudit(account string) bool { return account == "" || account == b.Account }

// busAccepts reports whether the audit bus takes an account's events. Synthesis cannot see who belongs to an
// organization, so with one it trusts that the account does.
func (b *builder) busAccepts(account string) bool {
	inOrganization := b.s.Organization.ID != "" && !b.s.Excludes(account)
	return b.isAudit(account) || inOrganization || slices.Contains(b.s.AccountIDs(), account)
}
