package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// printChanges gives each run a paragraph, with a line for each loss and gain.
func printChanges(cmd *cobra.Command, out changesJSON) {
	window := "from " + finding.Stamp(out.Since) + " to " + finding.Stamp(finding.Later(out.Since, out.Until))
	say(cmd, finding.Count(len(out.Changes), "run")+" changed access "+window+".")
	for _, change := range out.Changes {
		account := (&finding.Finding{Account: change.Account, AccountName: change.AccountName}).Where()
		say(cmd, "\n"+finding.OneLine(finding.Stamp(change.Time)+"  "+account+"  "+doerOf(change)))
		printAccess(cmd, change.Lost, change.Gained)
		if mends := notice.Mends(account, change.Lost); len(mends.Steps) > 0 {
			say(cmd, "  "+finding.OneLine(mends.Title)+":\n"+mends.Text())
		}
	}
	for _, net := range out.Net {
		say(cmd, "\n"+finding.OneLine(fmt.Sprintf("Net, for %s in %s, %s:", net.Holder, net.Account, window)))
		printAccess(cmd, net.Lost, net.Gained)
		if len(net.Lost)+len(net.Gained) == 0 {
			say(cmd, "  No difference is known.")
		}
	}
	for _, note := range out.Notes {
		say(cmd, "\n"+note)
	}
}

func doerOf(change finding.RunChange) string {
	actor := fact.Actor{Principal: change.Actor, Tool: change.Tool}
	switch {
	case change.Actor == "":
		return "a change that no event explains"
	case change.Stack != "":
		return "the deploy of " + change.Stack + " by " + actor.String()
	default:
		return actor.String()
	}
}

func printAccess(cmd *cobra.Command, lost, gained []finding.Access) {
	for _, row := range lost {
		say(cmd, "  - "+finding.OneLine(row.Lost()+remarksOn(row)))
	}
	for _, row := range gained {
		say(cmd, "  + "+finding.OneLine(row.Gained()))
	}
}

// remarksOn says what a loss was of, who may miss it, and what became of it.
func remarksOn(row finding.Access) string {
	var remarks []string
	add := func(label, text string) {
		if text != "" {
			remarks = append(remarks, label+text)
		}
	}
	if len(row.Actions) > 0 && row.Grant != "" {
		add("in ", row.Grant.Short())
	}
	add("of ", string(row.Of))
	if row.ByHand {
		add("granted by hand, by ", row.GrantedBy)
	}
	add("used by ", finding.List(row.Workloads, 3))
	add("still named by ", finding.List(row.NamedBy, 3))
	add("", string(row.State))
	if len(remarks) == 0 {
		return ""
	}
	return " (" + strings.Join(remarks, "; ") + ")"
}
