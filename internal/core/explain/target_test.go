package explain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
)

const (
	anaARN    = "arn:aws:iam::" + account + ":user/ana"
	readerARN = "arn:aws:iam::" + account + ":role/reader"
	queueARN  = "arn:aws:sqs:eu-west-1:" + account + ":jobs"
)

func admitting(effect, principal string) string {
	return fmt.Sprintf(`{"Statement":{"Effect":%q,"Action":"*","Principal":{"AWS":%q}}}`, effect, principal)
}

func trust(event, principal string) fact.Fact {
	return fact.Fact{
		Event: event, Op: fact.OpGrant, Holder: "role/reader", Grant: fact.Trust, Document: admitting("Allow", principal),
	}
}

func queuePolicy(event, effect, principal string) fact.Fact {
	return fact.Fact{
		Event: event, Op: fact.OpGrant, Holder: "queue/jobs", HolderARN: queueARN, Grant: fact.ResourcePolicy.Grant(""),
		Document: admitting(effect, principal),
	}
}

func TestTheTargetHasASay(t *testing.T) {
	const root, bo = "arn:aws:iam::" + account + ":root", "arn:aws:iam::" + account + ":user/bo"
	assume := access.Request{Action: "sts:AssumeRole", Resource: readerARN}
	send := access.Request{Action: "sqs:SendMessage", Resource: queueARN}
	made, own := create("made"), grant("own", fact.Inline("own"), allowing("*"))
	deleted := fact.Fact{Event: "deleted", Op: fact.OpDelete, Holder: ana}
	for name, c := range map[string]struct {
		request access.Request
		facts   []fact.Fact
		want    string // the decision, the change and the decision before it
	}{
		"trust drops her": {
			assume, []fact.Fact{made, own, trust("a", root), trust("b", bo)}, "not allowed b allowed",
		},
		"an unseen trust is written over": {
			assume, []fact.Fact{made, own, trust("a", bo)}, "not allowed a unknown",
		},
		"trust is enough": {
			assume, []fact.Fact{made, trust("a", bo), trust("b", anaARN)}, "allowed b not allowed",
		},
		"the account is not": {
			assume, []fact.Fact{made, trust("a", anaARN), trust("b", root)}, "not allowed b allowed",
		},
		"she is not in the log": {
			assume, []fact.Fact{trust("a", anaARN), trust("b", bo)}, "not allowed b allowed",
		},
		"she is made again": {
			assume, []fact.Fact{made, trust("a", anaARN), deleted, create("again")}, "not allowed again allowed",
		},
		"and named again": {
			assume, []fact.Fact{made, trust("a", anaARN), deleted, create("again"), trust("b", anaARN)},
			"allowed b not allowed",
		},
		"a queue need not name her": {
			send, []fact.Fact{made, own, queuePolicy("a", "Allow", bo)}, "allowed own unknown",
		},
		"a queue stops naming her": {
			send, []fact.Fact{made, queuePolicy("a", "Allow", anaARN), queuePolicy("b", "Allow", bo)}, "not allowed b allowed",
		},
		"a queue denies": {
			send, []fact.Fact{made, own, queuePolicy("a", "Deny", "*")}, "explicitly denied a allowed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := why(historyOf(c.facts...), ana, c.request, start.Add(24*time.Hour))
			if err != nil || answer.Change == nil {
				t.Fatalf("got %+v, %v", answer, err)
			}
			if got := fmt.Sprint(answer.Decision, " ", answer.Change.EventName, " ", answer.Before.Decision); got != c.want {
				t.Errorf("got %q, want %q:\n%s", got, c.want, strings.Join(answer.Lines(), "\n"))
			}
		})
	}
}

func TestAnIdentityCenterRoleUnderANewSuffix(t *testing.T) {
	const old, renamed fact.Holder = "role/AWSReservedSSO_Admin_0a1b", "role/AWSReservedSSO_Admin_f0e1"
	histories := historyOf(
		fact.Fact{Event: "made", Op: fact.OpCreate, Holder: old},
		fact.Fact{Event: "put", Op: fact.OpGrant, Holder: old, Grant: fact.Inline("own"), Document: allowing("s3:*")},
		fact.Fact{Event: "deleted", Op: fact.OpDelete, Holder: old},
		fact.Fact{Event: "again", Op: fact.OpCreate, Holder: renamed},
	)
	request, at := access.Request{Action: "s3:GetObject"}, start.Add(24*time.Hour)
	answer, err := why(histories, renamed, request, at)
	if err != nil || answer.Change == nil || !strings.Contains(answer.Change.Note, string(old)) {
		t.Errorf("got %+v, %v", answer, err)
	}
	if _, err := why(histories, old, request, at); !strings.Contains(fmt.Sprint(err), string(renamed)) {
		t.Errorf("about the old name: %v", err)
	}
	for _, holder := range []fact.Holder{old, renamed} {
		events := Holder(histories, fact.HolderSubject(account, holder))
		if len(events) != 4 || !strings.Contains(events[3].Note, "never got inline/own") {
			t.Errorf("the history of %s is %+v", holder, events)
		}
	}
}
