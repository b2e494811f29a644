package explain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

var nextDay = start.Add(24 * time.Hour)

func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		unwanted, isNegated := strings.CutPrefix(phrase, "!")
		if strings.Contains(text, unwanted) == isNegated {
			t.Errorf("want %q of:\n%s", phrase, text)
		}
	}
}

func sending(queues ...string) string {
	var statements []string
	for _, queue := range queues {
		statements = append(statements, fmt.Sprintf(`{"Effect":"Allow","Action":"sqs:SendMessage","Resource":%q}`, queue))
	}
	return `{"Statement":[` + strings.Join(statements, ",") + `]}`
}

func TestAnErrorIsBelievedUntilItsLinkIsMended(t *testing.T) {
	const guard = "arn:aws:organizations::999999999999:policy/o-1/service_control_policy/p-1"
	govern := func(event string) fact.Fact {
		return fact.Fact{Event: event, Op: fact.OpGovern, Grant: "scp/p-1", Policy: account}
	}
	made, own := create("made"), grant("own", "inline/own", allowing("*"))
	again := fact.Fact{
		Event: "again", Op: fact.OpDeny, Holder: ana, Denial: &fact.Denial{Action: "sqs:SendMessage", Resource: queueARN},
	}
	identity, boundary := fact.Denial{Reason: fact.ReasonIdentity}, fact.Denial{Reason: fact.ReasonBoundary}
	scp := fact.Denial{Reason: fact.ReasonExplicit, Layer: fact.SCPLayer}
	named := fact.Denial{Reason: fact.ReasonExplicit, Layer: fact.SCPLayer, Policy: guard}
	for name, c := range map[string]struct {
		refusal fact.Denial
		facts   []fact.Fact
		want    []string
	}{
		"granted since": {identity, []fact.Fact{made, own}, []string{"Z: allowed\n", "mended since, by", "!REFUSED"}},
		"but denied again": {
			identity, []fact.Fact{made, own, again}, []string{"Z: not allowed\n", "is the error's", "!put-user-policy"},
		},
		"a boundary that is not known": {
			boundary, []fact.Fact{made, own}, []string{"Z: not allowed\n", "REFUSED  its permissions boundary"},
		},
		"an SCP, with a lead": {
			scp, []fact.Fact{made, own, govern("AttachPolicy")},
			[]string{"Z: explicitly denied\n", "REFUSED  SCPs", "Lead: ", "management account", "!Last altered"},
		},
		"a lead that was undone": {
			scp, []fact.Fact{made, own, govern("AttachPolicy"), govern("DetachPolicy")},
			[]string{"Z: explicitly denied\n", "detached since"},
		},
		"the named SCP was detached": {
			named, []fact.Fact{made, own, govern("DetachPolicy")}, []string{"Z: allowed\n", "mended since, by"},
		},
		"no grant gets past an SCP": {scp, []fact.Fact{made}, []string{"Z: explicitly denied\n", "!put-user-policy"}},
	} {
		t.Run(name, func(t *testing.T) {
			request := access.Request{Action: "sqs:SendMessage", Resource: queueARN}
			asked := Question{Account: account, Holder: ana, Request: request, At: nextDay, Refusal: &c.refusal}
			answer, err := Why(historyOf(c.facts...), asked)
			if err != nil {
				t.Fatal(err)
			}
			says(t, strings.Join(answer.Lines(), "\n"), c.want...)
		})
	}
}

func TestTheFixEditsOnlyWhatItMay(t *testing.T) {
	const (
		bo     = "arn:aws:iam::" + account + ":user/bo"
		api    = "arn:aws:lambda:eu-west-1:210987654321:function:api:live"
		theirs = "arn:aws:iam::210987654321:role/reader"
	)
	made, own := create("made"), grant("own", "inline/own", allowing("*"))
	bound := func(arn fact.Grant) fact.Fact {
		return fact.Fact{Event: "bound", Op: fact.OpGrant, Holder: ana, Grant: fact.Boundary, Policy: string(arn)}
	}
	ofAWS := fact.Fact{Event: "seen", Op: fact.OpObservePolicy, Grant: readOnly, Document: allowing("s3:Get*")}
	send := access.Request{Action: "sqs:SendMessage", Resource: queueARN}
	assume := access.Request{Action: "sts:AssumeRole", Resource: readerARN}
	for name, c := range map[string]struct {
		request access.Request
		facts   []fact.Fact
		want    []string
	}{
		"the writer is who brought the statement": {
			send,
			[]fact.Fact{
				made, grant("first", "inline/a", sending(queueARN+"2")), grant("kept", "inline/a", sending("x", queueARN+"2")),
			},
			[]string{"with first.", "put-user-policy --user-name ana --policy-name mend-"},
		},
		"no room inline": {
			send, []fact.Fact{made, grant("big", "inline/a", sending(queueARN+strings.Repeat("x", 1900)))},
			[]string{"aws iam create-policy", "!put-user-policy"},
		},
		"a boundary of our own may be full": {
			send, []fact.Fact{made, own, version("v", allowing("s3:*")), bound(ours)},
			[]string{"Warning: IAM keeps at most five", "create-policy-version"},
		},
		"a boundary of AWS's": {send, []fact.Fact{made, own, ofAWS, bound(readOnly)}, []string{"Only AWS can", "!aws iam"}},
		"a trust policy keeps its others": {
			assume, []fact.Fact{made, trust("a", bo)}, []string{"update-assume-role-policy", bo + `"]},"Action":["*"]},{`},
		},
		"but not the deleted": {
			assume, []fact.Fact{made, trust("a", "AIDAEXAMPLE")},
			[]string{`"Statement":[{"Effect":"Allow","Principal":{"AWS":["` + anaARN},
		},
		"the other account's side is not known": {
			access.Request{Action: "sts:AssumeRole", Resource: theirs}, []fact.Fact{made},
			[]string{"put-user-policy", "Not known: the whole of the trust policy", "!update-assume-role-policy"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := why(historyOf(c.facts...), ana, c.request, nextDay)
			if err != nil {
				t.Fatal(err)
			}
			says(t, strings.Join(answer.Lines(), "\n"), c.want...)
		})
	}

	refusal := &fact.Denial{Reason: fact.ReasonOutside, Layer: fact.ResourceLayer}
	invoke := access.Request{Action: "lambda:InvokeFunction", Resource: api}
	asked := Question{Account: account, Holder: ana, Request: invoke, At: nextDay, Refusal: refusal}
	answer, err := Why(historyOf(made), asked)
	if err != nil {
		t.Fatal(err)
	}
	says(t, answer.Command, "= "+account+" ]; then\naws iam put-user-policy",
		"= 210987654321 ]; then\naws lambda add-permission --function-name api --qualifier live --statement-id mend-")
}

func TestAnEarlierTimeGetsNoCommand(t *testing.T) {
	histories := historyOf(create("made"), trust("a", readerARN), trust("b", account))
	answer, err := why(histories, ana, access.Request{Action: "sts:AssumeRole", Resource: readerARN}, start.Add(time.Hour))
	if err != nil || answer.NearestMiss == nil || answer.Fix != nil {
		t.Errorf("got %+v, %v", answer, err)
	}
}

func TestARowHasTheCauseOfThenAndTheFixOfNow(t *testing.T) {
	denied := fact.Fact{
		Event: "denied", Op: fact.OpDeny, Holder: ana, Denial: &fact.Denial{Action: "sts:AssumeRole", Resource: readerARN},
	}
	before := []fact.Fact{create("made"), trust("a", anaARN+"2"), denied}
	for later, want := range map[string][]string{
		anaARN + "3": {"update-assume-role-policy", anaARN + "3", "!" + anaARN + "2"},
		anaARN:       {"mended since", "!aws iam"},
	} {
		histories := historyOf(append(before[:3:3], trust("b", later))...)
		var row finding.UnexplainedDenials
		Denials(&row, histories, histories.Source.Denials(fact.HolderSubject(account, ana))[0], nextDay)
		says(t, row.Cause, "the trust policy of role/reader", "Principal is "+anaARN+"2 there, and "+anaARN+" in", "with a.")
		says(t, row.Fix+"\n"+row.Command, want...)
	}
}
