package records

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

func onlyFact(t *testing.T, record []byte) *fact.Fact {
	t.Helper()
	decoded, err := cloudtrail.Decode(record)
	if err != nil {
		t.Fatal(err)
	}
	facts, err := decoded.Facts()
	if err != nil || len(facts) != 1 {
		t.Fatalf("%s gives %v, %v", record, facts, err)
	}
	return facts[0]
}

func TestASessionsCallsLeadToItsSignIn(t *testing.T) {
	at := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	job := Session{Account: "123456789012", Role: "ci", Name: "GitHubActions", UserAgent: "Terraform/1.9.5"}
	signIn := onlyFact(t, job.SignIn(at, "repo:example/shop:ref:refs/heads/main", "token"))
	change := onlyFact(t, job.Record(Call{Time: at, Name: "DeleteRole", Parameters: `{"roleName":"app"}`}))
	if change.KeyHash == "" || change.KeyHash != signIn.KeyHash || signIn.Actor.Project != "github.com/example/shop" {
		t.Errorf("the change is %+v, and the sign-in %+v", change, signIn)
	}
}

func TestARecordKeepsWhatItHasAndGainsWhatItLacks(t *testing.T) {
	whole := Complete([]byte(`{"eventID":"own","eventName":"ListRoles","eventSource":"iam.amazonaws.com","extra":1,` +
		`"userIdentity":{"arn":"arn:aws:sts::123456789012:assumed-role/ci/1","sessionContext":{"sourceIdentity":"ana"}}}`))
	for field, want := range map[string]string{
		"eventID": "own", "extra": "1", "readOnly": "true", "recipientAccountId": "123456789012",
		"tlsDetails.clientProvidedHostHeader":           "iam.amazonaws.com",
		"userIdentity.sessionContext.sourceIdentity":    "ana",
		"userIdentity.sessionContext.sessionIssuer.arn": "arn:aws:iam::123456789012:role/ci",
	} {
		if got := gjson.GetBytes(whole, field).String(); got != want {
			t.Errorf("%s is %q, want %q", field, got, want)
		}
	}
}
