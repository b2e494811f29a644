package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func (a *app) history() *cobra.Command {
	var r records
	cmd := &cobra.Command{
		Use:   "history (HOLDER | POLICY | RESOURCE | --by WHO)",
		Short: "List what happened to a role, user, group, managed policy or resource's policy, or what someone did",
		Example: `  holdfast history role/orders-api --from ./cloudtrail
  holdfast history arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy --since 7d
  holdfast history --by role/ci-deploy --since 24h`,
	}
	by := cmd.Flags().String("by", "", "list the changes of this principal, session, repository or person (`who`)")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *by == "" {
			return cobra.ExactArgs(1)(cmd, args)
		}
		if len(args) > 0 {
			return errors.New("give a holder, a policy or --by, and only one of them")
		}
		return nil
	}
	r.bind(cmd)
	format := choose(cmd, "format", "how to print the history", "text", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options, err := r.options(a.now())
		if err != nil {
			return err
		}
		var ar *archive
		var events []explain.Event
		about := "by " + *by
		if *by != "" {
			ar, events, err = a.eventsBy(cmd, &r, *by, options.Scope.Since)
		} else {
			about = "on " + args[0]
			ar, events, err = a.events(cmd, &r, args[0])
		}
		if err != nil {
			return err
		}
		if len(events) == 0 {
			return errors.Join(ar.readError(), fmt.Errorf("the history has nothing %s", about))
		}
		since, until := options.Scope.Since, options.Scope.Until
		events = slices.DeleteFunc(events, func(e explain.Event) bool {
			tooLate := !until.IsZero() && !e.Time.Before(until)
			return e.Time.Before(since) || tooLate
		})
		if format.value == "json" {
			return errors.Join(printJSON(cmd, historyJSON{finding.Schema, events}), ar.readError())
		}
		printHistory(cmd, events)
		return ar.readError()
	}
	return cmd
}

// historyJSON is what `history --format json` prints. It is a public contract.
type historyJSON struct {
	Schema int             `json:"schema"`
	Events []explain.Event `json:"events"`
}

func printHistory(cmd *cobra.Command, events []explain.Event) {
	for i, e := range events {
		if i == 0 || e.Account != events[i-1].Account {
			say(cmd, finding.OneLine("Account "+e.Account))
		}
		say(cmd, finding.OneLine(e.Line()))
	}
}

// events lists a holder's history in its account, or a policy's in every account that has used it.
func (a *app) events(cmd *cobra.Command, r *records, name string) (*archive, []explain.Event, error) {
	if arn, _ := fact.ParseARN(name); strings.HasPrefix(arn.Resource, "policy/") {
		return a.policyEvents(cmd, r, arn)
	}
	if resource, isResource := resourceOrWorkload(name); isResource {
		return a.resourceEvents(cmd, r, resource)
	}
	_, holderName, _ := splitAccount(name)
	if _, _, err := iamHolder(holderName); err != nil {
		return nil, nil, fmt.Errorf("%w; name a policy by its ARN, and a resource by its ARN or as bucket/NAME", err)
	}
	ar, account, holder, err := a.openHolder(cmd, r, name)
	if err != nil {
		return nil, nil, err
	}
	return ar, explain.Holder(ar.histories, fact.HolderSubject(account, holder)), nil
}

func (a *app) policyEvents(cmd *cobra.Command, r *records, arn fact.ARN) (*archive, []explain.Event, error) {
	policy := fact.Grant(arn.String())
	ar, err := a.openPolicy(cmd, r, arn)
	if err != nil {
		return nil, nil, err
	}
	var events []explain.Event
	for _, account := range ar.accounts {
		events = append(events, explain.Policy(ar.histories, account, policy, ar.uses(account, policy))...)
	}
	return ar, events, nil
}

// openPolicy opens the archive for a managed policy. One of AWS's may be used in any account.
func (a *app) openPolicy(cmd *cobra.Command, r *records, arn fact.ARN) (*archive, error) {
	if fact.IsAccount(arn.Account) {
		return a.openArchive(cmd, r, arn.Account)
	}
	return a.openArchive(cmd, r, "")
}
