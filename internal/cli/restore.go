package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/restore"
)

// restoreCommand is `holdfast restore` with its flags.
type restoreCommand struct {
	*app
	deployed               deployed
	profile, account, asOf string
	rollback, dryRun, yes  bool
}

func (a *app) restore() *cobra.Command {
	c := &restoreCommand{app: a}
	cmd := &cobra.Command{
		Use:   "restore (FINDING | HOLDER --as-of TIME | POLICY --as-of TIME)",
		Short: "Put back what a finding lost, or what a holder had at a time",
		Long: "Restore shows a plan, asks, applies it with your own credentials, and reads the result back. Without " +
			"--rollback it only adds. It never touches a role that has another id, or acts in another account than " +
			"that of --profile.\n" +
			"Exit status: 0 when all is in place, 1 when something was refused, declined or failed, 2 for a wrong call.",
		Example: `  holdfast restore fd372758c7a4 --audit-profile audit --profile payments
  holdfast restore 5a81b7568381 --rollback
  holdfast restore role/orders-api --as-of 2026-03-02T10:00:00Z --dry-run`,
		Args: cobra.ExactArgs(1),
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.profile, "profile", "", "the AWS `profile` for the holder's account")
	c.deployed.bind(cmd, &c.profile)
	flags.StringVar(&c.asOf, "as-of", "", "restore what the holder had at this `time`")
	flags.StringVar(&c.account, "account", "", "the holder's `account`, by id or name (default: that of --profile)")
	flags.BoolVar(&c.rollback, "rollback", false, "also write a policy's earlier text back, after showing the diff")
	flags.BoolVar(&c.dryRun, "dry-run", false, "show the plan and stop")
	flags.BoolVar(&c.yes, "yes", false, "do not ask")
	return cmd
}

func (c *restoreCommand) run(cmd *cobra.Command, args []string) error {
	operator, err := c.operator(cmd.Context())
	if err != nil {
		return err
	}
	plan, err := c.plan(cmd.Context(), operator, args[0])
	if err != nil {
		return err
	}
	showPlan(cmd, plan)
	if c.stdout.err != nil { // nobody can agree to a plan that was not shown
		return c.stdout.err
	}

	complete := !slices.ContainsFunc(plan, func(it restore.Item) bool { return it.Action == restore.Refuse })
	writes := slices.DeleteFunc(plan, func(it restore.Item) bool { return !it.Writes() })
	switch {
	case len(writes) == 0:
		say(cmd, "Nothing to add.")
	case c.dryRun:
		say(cmd, "Dry run: nothing was changed.")
	case c.yes || confirm(cmd, writes):
		allMade := apply(cmd, operator, writes)
		complete = complete && allMade
	default:
		say(cmd, "Nothing was changed. To apply without being asked, give --yes.")
		complete = false
	}
	if !complete {
		return errReached
	}
	return nil
}

func (c *restoreCommand) operator(ctx context.Context) (*restore.Operator, error) {
	const attemptsPerCall = 5
	table, _, err := c.open(ctx, &c.deployed)
	if err != nil {
		return nil, err
	}
	cfg, err := loadAWS(ctx, c.profile, "")
	if err != nil {
		return nil, err
	}
	iam := iamapi.New(cfg, attemptsPerCall)
	return &restore.Operator{Store: table, IAM: iam, Settings: c.settings, Sleep: time.Sleep, Rollback: c.rollback}, nil
}

// plan takes the target as a finding's id or, with --as-of, as a holder or a managed policy's ARN.
func (c *restoreCommand) plan(ctx context.Context, operator *restore.Operator, target string) ([]restore.Item, error) {
	if c.asOf == "" {
		return operator.PlanFinding(ctx, target)
	}
	when, err := parseMoment(c.asOf, c.now())
	if err != nil {
		return nil, fmt.Errorf("--as-of: %w", err)
	}
	if arn, _ := fact.ParseARN(target); strings.HasPrefix(arn.Resource, "policy/") {
		if !fact.IsAccount(arn.Account) {
			return nil, fmt.Errorf("AWS writes %s, so its text cannot be rolled back", target)
		}
		return operator.PlanPolicy(ctx, arn.Account, fact.Grant(target), when)
	}
	holder, accountInARN, err := iamHolder(target)
	if err != nil {
		return nil, err
	}
	account := cmp.Or(accountInARN, c.account)
	if account == "" {
		account, err = operator.IAM.Account(ctx)
		if err != nil {
			return nil, err
		}
	}
	return operator.PlanHolder(ctx, account, holder, when)
}

func showPlan(cmd *cobra.Command, plan []restore.Item) {
	for _, it := range plan {
		line := fmt.Sprintf("%-7s  %s  %s", it.Action, cmp.Or(string(it.Holder), "the text of"), it.Grant)
		if it.Refusal != "" {
			line += ": " + it.Refusal
		}
		if it.Warning != "" {
			line += " (warning: " + it.Warning + ")"
		}
		say(cmd, finding.OneLine(line))
		if it.Action == restore.Add && it.Document != "" {
			compact := strings.Join(strings.Fields(it.Document), " ")
			say(cmd, "         "+finding.OneLine(compact))
		}
		if it.Action == restore.Rollback {
			for _, line := range textDiff(it.Replaces, it.Document) {
				say(cmd, "         "+finding.Printable(line))
			}
		}
	}
}

func confirm(cmd *cobra.Command, writes []restore.Item) bool {
	noun := "addition"
	if slices.ContainsFunc(writes, func(it restore.Item) bool { return it.Action == restore.Rollback }) {
		noun = "change"
	}
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "Make %s? [y/N] ", finding.Count(len(writes), noun))
	line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no answer is a no
	answer := strings.ToLower(strings.TrimSpace(line))
	return answer == "y" || answer == "yes"
}

// apply tries every write, and reports whether all of them were made.
func apply(cmd *cobra.Command, operator *restore.Operator, writes []restore.Item) bool {
	allMade := true
	for _, it := range writes {
		what := string(it.Grant)
		if it.Holder != "" {
			what += " on " + string(it.Holder)
		}
		done := fmt.Sprintf("Added %s to %s", it.Grant, it.Holder)
		if it.Action == restore.Rollback {
			done = "Rolled back the text of " + what
		}
		if err := operator.Apply(cmd.Context(), &it); err != nil {
			allMade = false
			warn(cmd, fmt.Sprintf("%s: %v", what, err))
			continue
		}
		say(cmd, finding.OneLine(done+", and read it back."))
	}
	return allMade
}
