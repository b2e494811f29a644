package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/inspect"
	"holdfast/internal/aws/topic"
	"holdfast/internal/cli/doctor"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

func (a *app) doctor() *cobra.Command {
	var (
		d        deployed
		members  []string
		sendTest bool
	)
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a deployment, and say what to do about each fault",
		Long: "Doctor checks trails, rules, member roles and templates, dead letters, subscribers and cluster logs. Give it the settings that " +
			"were deployed.\nExit status: 0 when all is well, 1 when there is a fault, 2 when the installation cannot be found.",
		Example: "  holdfast doctor --profile audit\n  holdfast doctor --profile audit --member-profile payments --send-test",
		Args:    cobra.NoArgs,
	}
	d.bind(cmd, nil)
	cmd.Flags().StringArrayVar(&members, "member-profile", nil, "also look inside the account of this `profile`")
	cmd.Flags().BoolVar(&sendTest, "send-test", false, "publish a marked test alert, and wait for it to reach Slack")
	format := choose(cmd, "format", "how to print the checks", "text", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		table, cfg, err := a.open(cmd.Context(), &d)
		if err != nil {
			return err
		}
		doc := &doctor.Doctor{Store: table, Settings: a.settings, Region: cfg.Region, Audit: inspect.Account{Config: cfg}}
		for _, profile := range members {
			member, err := loadAWS(cmd.Context(), profile, cfg.Region)
			if err != nil {
				return err
			}
			doc.Members = append(doc.Members, inspect.Account{Config: member})
		}
		checks, err := doc.Run(cmd.Context(), a.now())
		if err != nil {
			return err
		}
		if sendTest {
			checks = append(checks, a.sendTest(cmd.Context(), cfg, table))
		}
		if err := showChecks(cmd, format.value, checks); err != nil || !slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Status == doctor.Fault }) {
			return err
		}
		return errReached
	}
	return cmd
}

func showChecks(cmd *cobra.Command, format string, checks []doctor.Check) error {
	if format == "json" {
		return printJSON(cmd, struct {
			Schema int            `json:"schema"`
			Checks []doctor.Check `json:"checks"`
		}{finding.Schema, checks})
	}
	for _, c := range checks {
		say(cmd, finding.OneLine(fmt.Sprintf("%-9s  %-12s  %s: %s", c.Status, c.Account, c.Name, c.Detail)))
		if c.Fix != "" {
			say(cmd, strings.Repeat(" ", 25)+c.Fix)
		}
	}
	return nil
}

// sendTest publishes to the real topic. The Slack function records what it has posted, which shows that it arrived.
func (a *app) sendTest(ctx context.Context, cfg aws.Config, table *store.Store) doctor.Check {
	check := doctor.Check{Status: doctor.Fault, Name: "test alert"}
	caller, err := iamapi.New(cfg, 3).Caller(ctx)
	arn, _ := fact.ParseARN(caller)
	alert := doctor.TestAlert(arn.Account, caller, strings.ToLower(rand.Text()[:12]), a.now().UTC())
	if arn.Service, arn.Region, arn.Resource = "sns", cfg.Region, a.settings.Named(settings.AlertTopic); err == nil {
		err = topic.New(cfg, arn.String()).Publish(ctx, alert)
	}
	if check.Account = arn.Account; err != nil {
		check.Detail, check.Fix = "could not be published: "+err.Error(), "Run doctor with the policy "+a.settings.Named("operator")+"."
		return check
	}
	if a.settings.Slack.Secret == "" {
		check.Status, check.Detail = doctor.OK, alert.ID+" was published; Slack is not in the settings"
		return check
	}
	for range 120 {
		if thread, _ := table.Thread(ctx, alert.ID); thread.Revision > 0 {
			check.Status, check.Detail = doctor.OK, alert.ID+" was posted to Slack"
			return check
		}
		if ctx.Err() == nil {
			time.Sleep(time.Second / 2)
		}
	}
	check.Detail = alert.ID + " was published, and has not reached Slack after a minute"
	check.Fix = "Read the log /" + a.settings.Name + "/slack. Check the secret, and that the bot has been invited to the channel."
	return check
}
