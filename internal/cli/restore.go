package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/finding"
	"holdfast/internal/pipeline/restore"
)

func (a *app) restore() *cobra.Command {
	var (
		d                      deployed
		profile, account, asOf string
		dryRun, yes            bool
	)
	cmd := &cobra.Command{
		Use:   "restore (FINDING | HOLDER --as-of TIME)",
		Short: "Put back what a finding lost, or what a holder had at a time",
		Long: "Restore shows a plan, asks, applies it with your own credentials, and reads the result back. It only adds: it never overwrites " +
			"an inline policy, touches a role that has another id, or acts in another account than that of --profile.\n" +
			"Exit status: 0 when all is in place, 1 when something was refused, declined or failed, 2 for a wrong call.",
		Example: `  holdfast restore fd372758c7a4 --audit-profile audit --profile payments
  holdfast restore role/orders-api --as-of 2026-03-02T10:00:00Z --dry-run`,
		Args: cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&profile, "profile", "", "the AWS `profile` for the holder's account")
	d.bind(cmd, &profile)
	cmd.Flags().StringVar(&asOf, "as-of", "", "restore what the holder had at this `time`")
	cmd.Flags().StringVar(&account, "account", "", "the holder's account `id` (default: that of --profile)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the plan and stop")
	cmd.Flags().BoolVar(&yes, "yes", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		table, _, err := a.open(cmd.Context(), &d)
		if err != nil {
			return err
		}
		cfg, err := loadAWS(cmd.Context(), profile, "")
		if err != nil {
			return err
		}
		operator := &restore.Operator{Store: table, IAM: iamapi.New(cfg, 5), Settings: a.settings, Sleep: time.Sleep}
		plan, err := a.plan(cmd, operator, args[0], account, asOf)
		if err != nil {
			return err
		}
		incomplete := showPlan(cmd, plan)
		switch plan = slices.DeleteFunc(plan, func(it restore.Item) bool { return !it.Adds() }); {
		case len(plan) == 0:
			say(cmd, "Nothing to add.")
		case dryRun:
			say(cmd, "Dry run: nothing was changed.")
		case !yes && !confirm(cmd, len(plan)):
			say(cmd, "Nothing was changed. To apply without being asked, give --yes.")
			incomplete = true
		default:
			incomplete = !apply(cmd, operator, plan) || incomplete
		}
		if incomplete {
			return errReached
		}
		return nil
	}
	return cmd
}

func (a *app) plan(cmd *cobra.Command, operator *restore.Operator, target, account, asOf string) ([]restore.Item, error) {
	if asOf == "" {
		return operator.PlanFinding(cmd.Context(), target)
	}
	when, err := parseMoment(asOf, a.now())
	if err != nil {
		return nil, fmt.Errorf("--as-of: %w", err)
	}
	holder, named, err := iamHolder(target)
	if account = cmp.Or(named, account); err == nil && account == "" {
		account, err = operator.IAM.Account(cmd.Context())
	}
	if err != nil {
		return nil, err
	}
	return operator.PlanHolder(cmd.Context(), account, holder, when)
}

// showPlan reports whether anything in the plan is refused.
func showPlan(cmd *cobra.Command, plan []restore.Item) (refused bool) {
	for _, it := range plan {
		verb, note := "add    ", it.Warning
		if it.Present {
			verb = "present"
		} else if it.Refusal != "" {
			verb, note, refused = "refuse ", it.Refusal, true
		}
		say(cmd, finding.OneLine(strings.TrimSuffix(fmt.Sprintf("%s  %s  %s: %s", verb, it.Holder, it.Grant, note), ": ")))
		if it.Adds() && it.Document != "" {
			say(cmd, "         "+finding.OneLine(strings.Join(strings.Fields(it.Document), " ")))
		}
	}
	return refused
}

func confirm(cmd *cobra.Command, additions int) bool {
	_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "Make %s? [y/N] ", finding.Count(additions, "addition"))
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func apply(cmd *cobra.Command, operator *restore.Operator, plan []restore.Item) (whole bool) {
	whole = true
	for _, it := range plan {
		if err := operator.Apply(cmd.Context(), &it); err != nil {
			whole = false
			warn(cmd, fmt.Sprintf("%s on %s: %v", it.Grant, it.Holder, err))
		} else {
			say(cmd, finding.OneLine(fmt.Sprintf("Added %s to %s, and read it back.", it.Grant, it.Holder)))
		}
	}
	return whole
}
