package advice

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

func documentOf(statements ...string) *policy.Document {
	return policy.Read(`{"Statement":[` + strings.Join(statements, ",") + `]}`)
}

// statementOf takes its actions and its resources as words.
func statementOf(actions, resources string) string {
	return policy.Allow(strings.Fields(actions), strings.Fields(resources)).String()
}

// shownDiff is the block that a change gives, and empty if there is none.
func shownDiff(b *finding.Basis) string {
	var w writer
	w.diff(b)
	if len(w.steps) == 0 {
		return ""
	}
	return w.steps[1].Text
}

func TestADiffHasEachActionBesideItsOwnResources(t *testing.T) {
	for want, texts := range map[string][2]*policy.Document{
		"- Allow s3:Put on bucket\n- Allow sqs:Send and sqs:Get on queue": {
			documentOf(statementOf("s3:Get s3:Put", "bucket"), statementOf("sqs:Send sqs:Get", "queue")),
			documentOf(statementOf("s3:Get", "bucket")),
		},
		"- Allow s3:Get on blue\n+ Allow s3:Get on green": {
			documentOf(statementOf("s3:Get", "blue shared")), documentOf(statementOf("s3:Get", "green shared")),
		},
		"- Allow s3:* on *\n+ Allow s3:Get on bucket": {
			documentOf(statementOf("s3:* sqs:Get", "*")),
			documentOf(statementOf("s3:Get", "bucket"), statementOf("sqs:Get", "*")),
		},
		"+ Deny all but s3:Get on *": {
			documentOf(statementOf("*", "*")),
			documentOf(statementOf("*", "*"), `{"Effect":"Deny","NotAction":"s3:Get","Resource":"*"}`),
		},
		"- Allow s3:Get on *\n" + `+ Allow s3:Get on * if Bool aws:securetransport ["true"]`: {
			documentOf(statementOf("s3:Get", "*")),
			documentOf(`{"Effect":"Allow","Action":"s3:Get","Resource":"*","Condition":{"Bool":{"aws:SecureTransport":true}}}`),
		},
		"- Allow sts:AssumeRole for Service a": {
			documentOf(`{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":["a","b"]}}`),
			documentOf(`{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"b"}}`),
		},
		`- Allow s3:Get on a\nb\u0060`: {
			documentOf(`{"Effect":"Allow","Action":"s3:Get","Resource":["a\nb` + "`" + `","c"]}`),
			documentOf(statementOf("s3:Get", "c")),
		},
		// Nothing was taken.
		"": {documentOf(statementOf("s3:Get", "bucket")), documentOf(statementOf("s3:*", "bucket"))},
	} {
		got := shownDiff(&finding.Basis{Change: &finding.Change{Diff: finding.DiffOf(texts[0], texts[1])}})
		if got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestALongDiffIsShortAndLeadsWithTheDeniedAction(t *testing.T) {
	var statements []string
	for i := range 30 {
		statements = append(statements, statementOf(fmt.Sprint("s3:Action", i), fmt.Sprint("bucket", i)))
	}
	before := documentOf(statements...)
	for _, denied := range []int{10, 29} { // among the lines that are stored, and past them
		action := fmt.Sprint("s3:Action", denied)
		var w writer
		w.diff(&finding.Basis{
			Change:   &finding.Change{Diff: finding.DiffOf(before, documentOf(statementOf("sqs:Get", "*")))},
			Refusals: &finding.Refusals{Action: action, Before: &before.Statements[denied]},
		})
		lines := strings.Split(w.steps[1].Text, "\n")
		counted := fmt.Sprintf("And %d more lines.", 31-len(lines))
		if !strings.Contains(lines[0], action) || len(lines) > diffLines || w.steps[2].Text != counted {
			t.Errorf("with %s denied:\n%s", action, w.steps)
		}
	}
}

func TestASummaryLeadsWithWhatIsDenied(t *testing.T) {
	narrowed := func(holder fact.Holder) finding.Loss {
		return finding.Loss{Holder: holder, Grant: "arn:aws:iam::1:policy/api", State: finding.Present, Command: "aws"}
	}
	denied := finding.Impact{Denied: 2, Actions: []string{"sqs:SendMessage"}}
	for want, f := range map[string]finding.Finding{
		"role/api is denied sqs:SendMessage: it lost part of the policy api (2 calls denied).": {
			Losses: []finding.Loss{narrowed("role/api")}, Impact: denied,
		},
		"Calls to sqs:SendMessage are denied: role/a and role/b lost part of the policy api (2 calls denied).": {
			Losses: []finding.Loss{narrowed("role/a"), narrowed("role/b")}, Impact: denied,
		},
		"serviceaccount/ci/a is denied list pods in shop: it lost part of the policy api (1 call denied).": {
			Losses: []finding.Loss{narrowed("serviceaccount/ci/a")},
			Impact: finding.Impact{Denied: 1, Actions: []string{"list pods shop"}},
		},
		"role/api lost the policy api.": {
			Losses: []finding.Loss{{Holder: "role/api", Grant: "arn:aws:iam::1:policy/api", State: finding.Absent}},
		},
		"role/api lost part of the policy api (s3:PutObject).": {
			Losses: []finding.Loss{narrowed("role/api")}, Origin: finding.Origin{Actions: []string{"s3:PutObject"}},
		},
	} {
		f.Kind, f.Status = "some-kind", finding.Open
		if got := Summary(&f); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
