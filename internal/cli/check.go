package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	"holdfast/internal/core/settings"
)

// checkCommand is `holdfast check` with its flags.
type checkCommand struct {
	*app
	input                  input
	deployed               deployed
	templates              templateInput
	from                   []string
	snapshot, snapshotTime string
	liveIAM, table         bool
	as, usedWithin         string
	accept, watch          []string
	acceptFile, name       string
	strict                 bool
	format, failOn         *choice
}

func (a *app) check() *cobra.Command {
	c := &checkCommand{app: a}
	cmd := &cobra.Command{
		Use:   "check PLAN...",
		Short: "Say what a plan will take away, before it is applied",
		Long: "Check works out which permissions a deployment removes, narrows or interrupts, and reports the losses " +
			"that are not meant. A plan is the output of `terraform show -json` or `tofu show -json`, a Pulumi " +
			"preview, a CloudFormation template, a folder of them, or - for standard input. Several plans are also " +
			"checked against each other. It never writes to AWS.\n" +
			"Exit status: 0 when it ran, 1 when --fail-on or --strict was reached, 2 for a wrong call or unreadable input.",
		Example: `  holdfast check plan.json --iam --fail-on high --format markdown
  terraform show -json tfplan | holdfast check -
  holdfast check plan.json --snapshot iam.json --from ./cloudtrail --as role/ci-deploy
  holdfast check cdk.out
  holdfast check Shop.template.json --against deployed.template.json
  holdfast check ./terragrunt-plans --accept p-0f3c9a1b2d4e`,
		RunE: c.run,
	}
	c.input.bind(cmd)
	c.templates.bind(cmd)
	c.deployed.bind(cmd, &c.input.profile)
	flags := cmd.Flags()
	flags.StringArrayVar(&c.from, "from", nil, "read history and use from the logs at this `path`, as scan would")
	flags.BoolVar(&c.table, "table", false, "read history and snapshots from the deployed table")
	flags.BoolVar(&c.liveIAM, "iam", false,
		"read IAM, its last-accessed data and the resource policies that matter, with your credentials")
	flags.StringVar(&c.snapshot, "snapshot", "", snapshotUsage)
	flags.StringVar(&c.snapshotTime, "snapshot-time", "", "the `time` at which it was taken")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "iam")
	flags.StringVar(&c.as, "as", "", "the `principal` that will apply the plan, such as role/ci-deploy")
	flags.StringVar(&c.usedWithin, "used-within", "90d", "count a call as use if it is this `recent`")
	flags.StringSliceVar(&c.accept, "accept", nil, "accept the findings and changes with these `ids` as meant")
	flags.StringVar(&c.acceptFile, "accept-file", "", "accept the ids in this `file`: one to a line, with # for comments")
	flags.StringSliceVar(&c.watch, "watch", nil, "report any loss on this `holder`, such as role/payments-*")
	flags.StringVar(&c.name, "name", "", "a `name` for the Markdown comment, where a pull request has several")
	flags.BoolVar(&c.strict, "strict", false, "exit with 1 if anything that bears on access could not be checked")
	addDetailFlags(cmd)
	c.format = choose(cmd, "format", "how to print the report", "text", report.CheckFormats()...)
	c.failOn = choose(cmd, "fail-on",
		"exit with 1 if a finding is at least this severe; loss also counts any net loss that is not accepted",
		"", failOnLoss, "low", "medium", "high")
	return cmd
}

func (c *checkCommand) run(cmd *cobra.Command, paths []string) error {
	s := &checkSources{Input: predict.Input{Settings: c.settings}, Judgement: predict.Judgement{Now: c.now()}}
	c.settings.Watch = append(c.settings.Watch, c.watch...)
	if err := c.readFlags(s, paths); err != nil {
		return err
	}
	plans, err := c.readPlans(cmd, paths)
	if err != nil {
		return err
	}
	s.Plans = plans
	if err := c.readSources(cmd, s); err != nil {
		return err
	}
	if err := c.templates.place(s); err != nil {
		return err
	}
	prediction := predict.Simulate(s.Input)
	s.readLastAccessed(cmd.Context(), prediction.Losers())
	r := prediction.Judge(s.Judgement)
	if s.tableSource != nil && s.tableSource.Err() != nil {
		return fmt.Errorf("--table: %w", s.tableSource.Err())
	}

	options := report.CheckOptions{Options: optionsFor(cmd), Name: c.name}
	writeErr := report.WriteCheck(cmd.OutOrStdout(), c.format.value, r, options)
	if err := errors.Join(writeErr, unreadable(cmd, &s.logs)); err != nil {
		return err
	}
	if c.fails(r) {
		return errReached
	}
	return nil
}

func (c *checkCommand) fails(r *plan.Report) bool {
	threshold := finding.Severity(c.failOn.value)
	reaches := func(f finding.Finding) bool { return threshold != "" && f.Severity.Rank() >= threshold.Rank() }
	isUnaccepted := func(row finding.Access) bool { return row.State != finding.Meant }
	takesAway := c.failOn.value == failOnLoss && slices.ContainsFunc(r.Lost(), isUnaccepted)
	return takesAway || slices.ContainsFunc(r.Standing(), reaches) || c.strict && r.Undecided() > 0
}

// readFlags checks the flags, before anything slow is read.
func (c *checkCommand) readFlags(s *checkSources, paths []string) error {
	switch {
	case len(paths) == 0:
		return errors.New("nothing to check: give a plan, such as the output of `terraform show -json tfplan`")
	case c.snapshotTime != "" && c.snapshot == "":
		return errTimeAlone
	case slices.Contains(paths, "-") && slices.Contains(c.from, "-"):
		return errors.New("standard input can be the plan or the logs, and not both")
	}
	if _, err := c.input.options(c.now()); err != nil {
		return err
	}
	if len(c.input.accounts) == 1 {
		s.Account = c.input.accounts[0]
	}
	var within settings.Duration
	if err := within.UnmarshalText([]byte(c.usedWithin)); err != nil {
		return fmt.Errorf("--used-within: %w", err)
	}
	s.usedWithin = within.D()
	if c.as != "" {
		deployer, err := fact.ParseHolder(c.as)
		if err != nil {
			return fmt.Errorf("--as: %w", err)
		}
		s.Deployer = deployer
	}
	accepted, err := c.acceptedIDs()
	s.Accepted = accepted
	return err
}

func (c *checkCommand) acceptedIDs() ([]string, error) {
	if c.acceptFile == "" {
		return c.accept, nil
	}
	text, err := os.ReadFile(c.acceptFile)
	if err != nil {
		return nil, fmt.Errorf("--accept-file: %w", err)
	}
	ids := slices.Clone(c.accept)
	for line := range strings.Lines(string(asUTF8(text))) {
		line, _, _ = strings.Cut(line, "#")
		ids = append(ids, strings.Fields(line)...)
	}
	return ids, nil
}

// lately keeps the uses that are within some time of the end of their source. Logs may have been saved long ago.
func lately(uses []plan.Use, end time.Time, within time.Duration) []plan.Use {
	return slices.DeleteFunc(uses, func(u plan.Use) bool { return end.Sub(u.Last) > within })
}
