package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/inspect"
	"holdfast/internal/aws/scratch"
	"holdfast/internal/aws/topic"
	"holdfast/internal/cli/doctor"
	"holdfast/internal/core/canary"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// doctorCommand is one call of `holdfast doctor`.
type doctorCommand struct {
	*app
	deployed       deployed
	memberProfiles []string
	format         *choice
	preflight      bool
	sendTest       bool
	canary, yes    bool
	wait           time.Duration

	// These are set by connect.
	table   *store.Store
	audit   aws.Config
	members []aws.Config
}

func (a *app) doctor() *cobra.Command {
	d := &doctorCommand{app: a}
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a deployment, and say what to do about each fault",
		Long: "Doctor checks trails, rules, member roles and templates, StackSet instances, the Lambda quota, " +
			"the pause switch, dead letters, subscribers and cluster logs. Give it the settings that were deployed.\n" +
			"With --canary it also proves the whole path. It flaps an empty policy on a scratch role that nobody can " +
			"assume, waits for the alert, and deletes the role. That pages nobody. It does so in the account of each " +
			"--member-profile, or else in the audit account.\n" +
			"With --preflight it checks the prerequisites instead, before anything is deployed, and changes nothing. " +
			"Whatever it could not check then counts as a fault.\n" +
			"Exit status: 0 when all is well, 1 when there is a fault, 2 when the installation cannot be found.",
		Example: "  holdfast doctor --profile audit --preflight\n" +
			"  holdfast doctor --profile audit\n" +
			"  holdfast doctor --profile audit --member-profile payments --send-test\n" +
			"  holdfast doctor --profile audit --member-profile payments --canary",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return d.run(cmd) },
	}
	d.deployed.bind(cmd, nil)
	flags := cmd.Flags()
	flags.StringArrayVar(&d.memberProfiles, "member-profile", nil, "also look inside the account of this `profile`")
	flags.BoolVar(&d.preflight, "preflight", false, "check the prerequisites, before anything is deployed")
	flags.BoolVar(&d.sendTest, "send-test", false, "send a marked test alert to email, Slack and PagerDuty")
	flags.BoolVar(&d.canary, "canary", false, "flap an empty policy on a scratch role, and wait for the real alert")
	flags.BoolVar(&d.yes, "yes", false, "make the canary's role without asking")
	flags.DurationVar(&d.wait, "wait", 10*time.Minute, "how long the canary waits for each hop")
	d.format = choose(cmd, "format", "how to print the checks", "text", "text", "json")
	return cmd
}

func (d *doctorCommand) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if !d.canary && (d.yes || cmd.Flags().Changed("wait")) {
		return errors.New("--yes and --wait are for --canary")
	}
	if d.wait <= 0 {
		return errors.New("--wait must be more than zero")
	}
	if d.preflight && (d.sendTest || d.canary) {
		return errors.New("--send-test and --canary need a deployment, and --preflight is for before there is one")
	}
	if err := d.connect(ctx); err != nil {
		return err
	}
	if d.preflight {
		return d.checkPrerequisites(cmd)
	}
	return d.checkDeployment(cmd)
}

func (d *doctorCommand) checkPrerequisites(cmd *cobra.Command) error {
	preflight := &doctor.Preflight{Settings: d.settings, Region: d.audit.Region, Audit: inspect.Account{Config: d.audit}}
	for _, member := range d.members {
		preflight.Members = append(preflight.Members, inspect.Account{Config: member})
	}
	checks, err := preflight.Run(cmd.Context())
	if err != nil {
		return err
	}
	if err := showChecks(cmd, d.format.value, checks); err != nil {
		return err
	}
	if !doctor.IsReady(checks) {
		return errReached
	}
	return nil
}

func (d *doctorCommand) checkDeployment(cmd *cobra.Command) error {
	ctx := cmd.Context()
	examination := &doctor.Doctor{
		Store: d.table, Settings: d.settings, Region: d.audit.Region, Audit: inspect.Account{Config: d.audit},
	}
	for _, member := range d.members {
		examination.Members = append(examination.Members, inspect.Account{Config: member})
	}
	checks, err := examination.Run(ctx, d.now())
	if err != nil {
		return err
	}
	if d.sendTest {
		sent, err := d.sendTestAlert(ctx)
		if err != nil {
			return err
		}
		checks = append(checks, sent...)
	}
	if d.canary {
		flown, err := d.flyCanaries(cmd)
		if err != nil {
			return err
		}
		checks = append(checks, flown...)
	}
	if err := showChecks(cmd, d.format.value, checks); err != nil {
		return err
	}
	if doctor.HasFault(checks) {
		return errReached
	}
	return nil
}

func (d *doctorCommand) connect(ctx context.Context) error {
	var err error
	d.table, d.audit, err = d.open(ctx, &d.deployed)
	if err != nil {
		return err
	}
	for _, profile := range d.memberProfiles {
		member, err := loadAWS(ctx, profile, d.audit.Region)
		if err != nil {
			return err
		}
		d.members = append(d.members, member)
	}
	return nil
}

func showChecks(cmd *cobra.Command, format string, checks []doctor.Check) error {
	if format == "json" {
		return printJSON(cmd, struct {
			Schema int            `json:"schema"`
			Checks []doctor.Check `json:"checks"`
		}{finding.Schema, checks})
	}
	const columns = "%-9s  %-12s  %s"
	for _, c := range checks {
		say(cmd, finding.OneLine(fmt.Sprintf(columns, c.Status, c.Account, c.Name+": "+c.Detail)))
		if c.Fix != "" {
			say(cmd, fmt.Sprintf(columns, "", "", c.Fix))
		}
	}
	return nil
}

func (d *doctorCommand) sendTestAlert(ctx context.Context) ([]doctor.Check, error) {
	identity, err := iamapi.New(d.audit, 3).Caller(ctx)
	if err != nil {
		return nil, err
	}
	caller, _ := fact.ParseARN(identity)
	alerts := fact.ARN{
		Partition: caller.Partition, Service: "sns", Region: d.audit.Region, Account: caller.Account,
		Resource: d.settings.Named(settings.AlertTopic),
	}
	test := &doctor.TestAlert{
		Publish: topic.New(d.audit, alerts.String()).Publish, Destinations: doctor.Destinations(d.settings, d.table),
		Settings: d.settings, Sleep: doctor.Sleep,
	}
	return test.Send(ctx, caller, d.now().UTC()), nil
}

// flyCanaries asks once, and then runs a canary in each account in turn.
func (d *doctorCommand) flyCanaries(cmd *cobra.Command) ([]doctor.Check, error) {
	canaries, err := d.newCanaries(cmd)
	if err != nil {
		return nil, err
	}
	if !d.yes && !confirmCanaries(cmd, canaries) {
		return []doctor.Check{{
			Status: doctor.Fault, Name: "canary", Detail: "not run, and nothing was changed",
			Fix: "To run it without being asked, give --yes.",
		}}, nil
	}
	// From here on a signal only ends the wait, so that the role is still deleted. At the prompt it ends the process.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	var checks []doctor.Check
	for _, c := range canaries {
		checks = append(checks, c.Run(ctx, d.now())...)
	}
	return checks, nil
}

func (d *doctorCommand) newCanaries(cmd *cobra.Command) ([]*doctor.Canary, error) {
	configs := d.members
	if len(configs) == 0 {
		configs = []aws.Config{d.audit}
	}
	var canaries []*doctor.Canary
	for _, cfg := range configs {
		account, err := inspect.Account{Config: cfg}.ID(cmd.Context())
		if err != nil {
			return nil, err
		}
		if d.settings.Excludes(account) {
			return nil, fmt.Errorf("the settings exclude the account %s, so a canary there proves nothing", account)
		}
		canaries = append(canaries, &doctor.Canary{
			IAM: scratch.New(cfg, account, d.settings.PermissionsBoundary), Account: account,
			Store: d.table, Settings: d.settings, Patience: d.wait, Sleep: doctor.Sleep,
			Destinations: doctor.Destinations(d.settings, d.table),
			Progress:     func(line string) { warn(cmd, "canary in "+account+": "+line) },
		})
	}
	return canaries, nil
}

func confirmCanaries(cmd *cobra.Command, canaries []*doctor.Canary) bool {
	var accounts []string
	for _, c := range canaries {
		accounts = append(accounts, c.Account)
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(),
		"Create a role %s... that nobody can assume in %s, flap an empty policy on it, and delete it? [y/N] ",
		canary.RolePrefix, finding.List(accounts, len(accounts)))
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no answer is a no
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
