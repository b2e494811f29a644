package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func (a *app) show() *cobra.Command {
	var (
		r  records
		at string
	)
	cmd := &cobra.Command{
		Use:   "show (HOLDER | POLICY | RESOURCE)",
		Short: "Say what a role may do, what runs as it, and whether it is still needed",
		Long: "Show describes a role, user or group as it stood at a time: what it may do, who may become it, what runs " +
			"as it, which policies name it, and when it was last used. For a managed policy it says who holds it, and " +
			"for a resource who may use it. It lists what is not known.",
		Example: `  holdfast show role/checkout
  holdfast show role/checkout --from ./cloudtrail --at 2026-03-02T09:00:00Z
  holdfast show arn:aws:iam::123456789012:policy/shared-read`,
		Args: cobra.ExactArgs(1),
	}
	r.bind(cmd)
	cmd.Flags().StringVar(&at, "at", "", "the `time` to ask about (default: now, or the end of the files)")
	format := choose(cmd, "format", "how to print the answer", "text", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		when, err := parseMoment(at, a.now())
		if err != nil {
			return fmt.Errorf("--at: %w", err)
		}
		ar, portraits, err := a.portraits(cmd, &r, args[0], when)
		if err != nil {
			return err
		}
		portraits = slices.DeleteFunc(portraits, func(p *explain.Portrait) bool { return p == nil })
		if len(portraits) == 0 {
			return errors.Join(ar.readError(), fmt.Errorf("the history has nothing on %s by that time", args[0]))
		}
		if format.value == "json" {
			return errors.Join(printJSON(cmd, showJSON{finding.Schema, portraits}), ar.readError())
		}
		printPortraits(cmd, portraits)
		return ar.readError()
	}
	return cmd
}

// showJSON is what `show --format json` prints. It is a public contract. A name can stand for something in several
// accounts or regions.
type showJSON struct {
	Schema int                 `json:"schema"`
	Shown  []*explain.Portrait `json:"shown"`
}

func printPortraits(cmd *cobra.Command, portraits []*explain.Portrait) {
	for i, p := range portraits {
		if i > 0 {
			say(cmd, "")
		}
		for _, line := range p.Lines() {
			say(cmd, finding.Inert(line))
		}
	}
}

// portraits describes whatever a name stands for. The zero time is the end of the history.
func (a *app) portraits(
	cmd *cobra.Command, r *records, name string, when time.Time,
) (*archive, []*explain.Portrait, error) {
	var all []*explain.Portrait
	if arn, _ := fact.ParseARN(name); strings.HasPrefix(arn.Resource, "policy/") {
		ar, err := a.openPolicy(cmd, r, arn)
		if err != nil {
			return nil, nil, err
		}
		policy := fact.Grant(arn.String())
		for _, account := range ar.accounts {
			all = append(all, explain.ShowPolicy(ar.histories, account, policy, ar.uses(account, policy), cmp.Or(when, ar.end)))
		}
		return ar, all, nil
	}
	if resource, isResource := resourceOrWorkload(name); isResource {
		ar, err := a.openArchive(cmd, r, resource.Account)
		if err != nil {
			return nil, nil, err
		}
		for _, subject := range ar.subjectsOf(resource) {
			all = append(all, explain.Show(ar.histories, subject, nil, cmp.Or(when, ar.end)))
		}
		return ar, all, nil
	}
	ar, account, holder, err := a.openHolder(cmd, r, name)
	if err != nil {
		return nil, nil, err
	}
	subject := fact.HolderSubject(account, holder)
	return ar, append(all, explain.Show(ar.histories, subject, ar.namers(subject), cmp.Or(when, ar.end))), nil
}
