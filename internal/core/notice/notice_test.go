package notice_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

const (
	account = "123456789012"
	eventID = "0a2f1971-9edc-4f66-98da-f4979df4a067"
	orders  = "arn:aws:iam::123456789012:policy/orders"
	attach  = "aws iam attach-role-policy --role-name api --policy-arn " + orders
)

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

func prose(text string) finding.Step   { return finding.Step{Kind: finding.ProseStep, Text: text} }
func command(text string) finding.Step { return finding.Step{Kind: finding.CommandStep, Text: text} }

// detach is an open finding with one lasting loss.
func detach() *finding.Finding {
	f := &finding.Finding{
		ID: "abc", Revision: 1, Kind: finding.CrossStackDetach, Status: finding.Open, Severity: finding.High,
		Confidence: finding.Likely, Account: account, AccountName: "payments", FirstSeen: start, LastSeen: start,
		Tool: fact.Terraform, Actor: "arn:aws:iam::123456789012:role/ci",
		Origin: finding.Origin{Time: start, EventID: eventID, EventName: "DetachRolePolicy", Region: "us-east-1"},
		Impact: finding.Impact{Denied: 2, Actions: []string{"sqs:SendMessage"}},
		Losses: []finding.Loss{
			{Holder: "role/api", Grant: orders, State: finding.Absent, Removals: 1, SecondsWithout: 90, Command: attach},
		},
		Evidence:   []finding.Evidence{{Time: start, EventID: eventID, EventName: "DetachRolePolicy"}},
		CauseSteps: finding.Steps{prose("The reasoning.")},
		FixSteps:   finding.Steps{prose("The lasting fix."), command(attach)},
	}
	f.Summary = advice.Summary(f)
	return f
}

func TestALetterHasItsPartsInOrderAndEachCommandOnce(t *testing.T) {
	letter := notice.Letter(detach())
	rest := letter
	for _, part := range []string{
		"role/api is denied sqs:SendMessage", "Who: terraform as role/ci (DetachRolePolicy",
		"run in account payments (123456789012):\n" + attach, "The lasting fix.", "The reasoning.", "now absent",
		"Evidence", "https://console.aws.amazon.com/cloudtrailv2/", "holdfast findings abc",
	} {
		_, after, found := strings.Cut(rest, part)
		if !found {
			t.Fatalf("%q is missing or out of order:\n%s", part, letter)
		}
		rest = after
	}
	if strings.Count(letter, attach) != 1 {
		t.Errorf("the command is not there once:\n%s", letter)
	}
}

func TestWho(t *testing.T) {
	for want, change := range map[string]func(*finding.Finding){
		"terraform as role/ci, in the stack web (": func(f *finding.Finding) { f.Remover = "web" },
		"terraform as role/ci from github.com/example/shop for ana (": func(f *finding.Finding) {
			f.Origin.Project, f.Origin.Person, f.Remover = "github.com/example/shop", "ana", "github.com/example/shop"
		},
		"terraform as role/ci of account 210987654321": func(f *finding.Finding) {
			f.Actor = "arn:aws:iam::210987654321:role/ci"
		},
		"possibly terraform as":       func(f *finding.Finding) { f.Kind = finding.NewDenials },
		"terraform (":                 func(f *finding.Finding) { f.Actor = "" },
		"not known; a snapshot found": func(f *finding.Finding) { f.Origin.Snapshot = true },
		"not known; no change":        func(f *finding.Finding) { f.Origin, f.Losses[0].Removals = finding.Origin{}, 0 },
		// An alert that an earlier release stored has no origin.
		"terraform as role/ci": func(f *finding.Finding) { f.Origin = finding.Origin{} },
	} {
		f := detach()
		change(f)
		if got := notice.Of(f, 1).Who; !strings.HasPrefix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestCommandsSayWhereTheyRunAndWhatTheyLeaveOut(t *testing.T) {
	for want, change := range map[string]func(*finding.Finding){
		"To mend it": func(f *finding.Finding) { f.Account, f.AccountName = "", "" },
		"To mend it, run in the cluster prod of account payments (123456789012)": func(f *finding.Finding) {
			f.Cluster.Name, f.Losses[0].Command = "prod", "kubectl apply -f role.yaml"
		},
		"To mend it, run in the management account": func(f *finding.Finding) {
			f.Losses[0].Steps = finding.Steps{{Kind: finding.CommandStep, Text: "aws", InManagementAccount: true}}
		},
		"To mend it, run in account payments (123456789012) (1 of 2 commands)": func(f *finding.Finding) {
			f.Losses = append(f.Losses, finding.Loss{Command: "aws iam another"})
		},
	} {
		f := detach()
		change(f)
		if got := notice.Of(f, 1).Command.Title; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheCommandsOfManyLossesAreOneBlockWithOneNote(t *testing.T) {
	f := detach()
	f.Losses = []finding.Loss{
		{Steps: finding.Steps{prose("First."), command("aws a"), prose("Remove it later.")}},
		{Steps: finding.Steps{prose("First."), command("aws b"), prose("Remove it later.")}},
	}
	want := finding.Steps{prose("First."), command("aws a\naws b"), prose("Remove it later.")}
	if got := notice.Of(f, 2).Command.Steps; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func restore(minutes int, outcome finding.Outcome) finding.Restore {
	at := start.Add(time.Duration(minutes) * time.Minute)
	return finding.Restore{Time: at, Holder: "role/API", Grant: orders, Outcome: outcome}
}

func TestAfterARestoreNothingIsAbsentAndNoCommandIsOffered(t *testing.T) {
	f := detach()
	f.Restores = []finding.Restore{restore(2, finding.Restored)}
	letter := notice.Letter(f)
	for _, stale := range []string{"absent", attach, "so far", "is denied"} {
		if strings.Contains(letter, stale) {
			t.Errorf("the letter says %q:\n%s", stale, letter)
		}
	}
	if !strings.Contains(letter, "Holdfast has restored orders on role/api") || f.Losses[0].Command != attach {
		t.Errorf("the letter must tell of the restore, and the finding stay as it was:\n%s", letter)
	}
}

func TestTheCommandStaysUnlessARestoreIsKnownToHold(t *testing.T) {
	for name, change := range map[string]func(*finding.Finding){
		"a dry run": func(f *finding.Finding) { f.Restores = []finding.Restore{restore(2, finding.WouldRestore)} },
		"a failure": func(f *finding.Finding) { f.Restores = []finding.Restore{restore(2, finding.Failed)} },
		"a later refusal": func(f *finding.Finding) {
			f.Restores = []finding.Restore{restore(9, finding.Refused), restore(2, finding.Restored)}
		},
		"a later removal": func(f *finding.Finding) {
			f.Restores = []finding.Restore{restore(2, finding.Restored)}
			f.Losses[0].Removals, f.LastSeen = 2, start.Add(5*time.Minute)
		},
		"another edge": func(f *finding.Finding) {
			f.Restores = []finding.Restore{restore(2, finding.Restored)}
			f.Restores[0].Holder = "role/web"
		},
	} {
		f := detach()
		change(f)
		if n := notice.Of(f, 1); !slices.Equal(n.Command.Steps, finding.Steps{command(attach)}) || len(n.Remarks) > 0 {
			t.Errorf("%s: got %v and %q", name, n.Command, n.Remarks)
		}
	}
}

func urls(f *finding.Finding) []string {
	var all []string
	for _, link := range notice.Of(f, 10).Links {
		all = append(all, link.URL)
	}
	return all
}

func TestLinksAreInTheFindingsPartition(t *testing.T) {
	for partition, c := range map[string]struct{ region, host string }{
		"aws":        {"us-east-1", "console.aws.amazon.com"},
		"aws-us-gov": {"us-gov-west-1", "console.amazonaws-us-gov.com"},
		"aws-cn":     {"cn-north-1", "console.amazonaws.cn"},
	} {
		f := detach()
		change := &fact.Fact{Event: "DetachRolePolicy", Holder: "role/a+b"}
		change.Actor.Principal = "arn:" + partition + ":iam::123456789012:role/ci"
		f.Actor, f.Origin.Region, f.Losses[0].Holder = change.Actor.Principal, change.TrailRegion(), change.Holder
		want := []string{
			fmt.Sprintf("https://%s/cloudtrailv2/home?region=%s#/events/%s", c.host, c.region, eventID),
			fmt.Sprintf("https://%s/iam/home#/roles/details/a%%2Bb", c.host),
		}
		if got := urls(f); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", partition, got)
		}
	}
}

func TestAValueOfTheWrongFormMakesNoLink(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*finding.Finding)
		left   int
	}{
		"a partition with no known console": {func(f *finding.Finding) { f.Actor = "arn:aws-iso:iam::1:role/a" }, 0},
		"no account":                        {func(f *finding.Finding) { f.Account = "unknown" }, 0},
		"no region":                         {func(f *finding.Finding) { f.Origin.Region = "" }, 1},
		"another partition's region":        {func(f *finding.Finding) { f.Origin.Region = "cn-north-1" }, 1},
		"a region that is a query":          {func(f *finding.Finding) { f.Origin.Region = "us-east-1&a=b" }, 1},
		"an id that Holdfast made up":       {func(f *finding.Finding) { f.Origin.EventID = "line-7" }, 1},
		"markup in a call's name":           {func(f *finding.Finding) { f.Origin.EventName = "A|<!here>" }, 1},
		"markup in a holder's name":         {func(f *finding.Finding) { f.Losses[0].Holder = "role/a>](x" }, 1},
		"a holder that climbs the path":     {func(f *finding.Finding) { f.Losses[0].Holder = "repository/a/../b" }, 1},
		"a holder with no page":             {func(f *finding.Finding) { f.Losses[0].Holder = "serviceaccount/a/b" }, 1},
	} {
		f := detach()
		c.change(f)
		if got := urls(f); len(got) != c.left {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestAProjectIsLinkedOnlyAtAKnownHost(t *testing.T) {
	for project, want := range map[string][]string{
		"github.com/example/.github":       {"https://github.com/example/.github"},
		"gitlab.com/group/sub/shop":        {"https://gitlab.com/group/sub/shop"},
		"app.terraform.io/example/network": {"https://app.terraform.io/app/example/workspaces/network"},
		"github.com.example.net/a/b":       nil,
		"git.example.com/a/b":              nil,
		"github.com/a/../login":            nil,
		"github.com/a/b?c|<!here>":         nil,
		"github.com/login":                 nil,
	} {
		if got := urls(&finding.Finding{Origin: finding.Origin{Project: project}}); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", project, got)
		}
	}
}

func TestAResourcesPageIsInItsRegion(t *testing.T) {
	f := detach()
	f.Origin.Region, f.Losses[0].Holder = "eu-west-1", "queue/orders"
	const want = "https://console.aws.amazon.com/sqs/v3/home?region=eu-west-1" +
		"#/queues/https%3A%2F%2Fsqs.eu-west-1.amazonaws.com%2F123456789012%2Forders"
	if got := urls(f); !slices.Contains(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestALetterKeepsStoredTextOnItsLine(t *testing.T) {
	const hostile = "x\nforged"
	f := &finding.Finding{
		ID: hostile, Account: hostile, Summary: hostile, Cause: hostile, Fix: hostile, Status: finding.Dismissed,
		Actor: hostile, Remover: hostile, Owner: hostile, Confidence: hostile, Origin: finding.Origin{EventName: hostile},
		Dismissal: finding.Dismissal{By: hostile, Reason: hostile},
		Losses:    []finding.Loss{{Holder: hostile, Grant: hostile, Command: "echo '" + hostile + "'"}},
		Restores:  []finding.Restore{{Reason: hostile}}, Evidence: []finding.Evidence{{EventName: hostile}},
	}
	if text := notice.Letter(f); strings.Contains(text, "\nforged") || !strings.Contains(text, `echo 'x\nforged'`) {
		t.Error(text)
	}
}
