package ingest

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// secretPart is in every made-up credential here.
const secretPart = "c2VjcmV0"

const signInMembers = `"userIdentity":{"type":"WebIdentityUser","userName":"repo:example/shop:ref:refs/heads/main"},` +
	`"responseElements":{"credentials":{"accessKeyId":"ASIAEXAMPLE","sessionToken":"a+/` + secretPart + `=="}}`

func signInEvent() string { return call("in", "sts", "AssumeRoleWithWebIdentity", signInMembers) }

// letterBox keeps dead letters whole.
type letterBox struct{ bodies, reasons []string }

func (l *letterBox) Reject(_ context.Context, body, reason string) error {
	l.bodies, l.reasons = append(l.bodies, body), append(l.reasons, reason)
	return nil
}

func TestNoDeadLetterNorLogLineHoldsACredential(t *testing.T) {
	event := signInEvent()
	const token = "IQoJb3JpZ2luX2Vj" + secretPart
	for name, body := range map[string]string{
		"from another account": strings.Replace(event, `"eventID"`, `"recipientAccountId":"210987654321","eventID"`, 1),
		"from the future":      strings.Replace(event, "2026-", "2126-", 1),
		"cut short":            event[:strings.Index(event, secretPart)+len(secretPart)],
		"cut before the token": token + `"}}}`,
		"inside a string":      strconv.Quote(strconv.Quote(event)),
		"with escapes":         `[{"SessionToken" : "\/b\u002b` + secretPart + `\u003d` + secretPart + `"}]`,
		"in a CSV field":       `1,"` + strings.ReplaceAll(event, `"`, `""`) + `"`,
		"as Athena prints it":  `{credentials={sessiontoken=a+/` + secretPart + `==, expiration=soon}}`,
		"as Python prints it":  `{'SecretAccessKey': '` + secretPart + `'}`,
		"quoted by the reason": `{"account":"` + token + `"}`,
	} {
		w, letters := newWorld(t), &letterBox{}
		in := w.ingester()
		in.DeadLetters = letters
		in.Handle(t.Context(), now, []Message{{ID: "1", Body: body}})
		written := strings.Join(slices.Concat(letters.bodies, letters.reasons), "\n") + w.log.String()
		if len(letters.bodies) != 1 || strings.Contains(written, secretPart) {
			t.Errorf("%s: %d dead letters, and this was written:\n%s", name, len(letters.bodies), written)
		}
		if json.Valid([]byte(body)) && !json.Valid([]byte(letters.bodies[0])) {
			t.Errorf("%s: the dead letter is no longer JSON: %s", name, letters.bodies[0])
		}
	}
}

func TestWhatHoldsNoCredentialIsKeptAsItIs(t *testing.T) {
	for _, body := range []string{
		detach("1"),
		`{"sessionToken":null,"next":"kept"}`,
		`{"sessionToken":"","next":"kept"}`,
		`{"sessionToken": "" }`,
		`{"Action":["sts:GetSessionToken","s3:GetObject"]}`,
		`{"errorMessage":"not authorized to perform: sts:GetSessionToken because no policy allows it"}`,
		`{"errorMessage":"Cannot call GetSessionToken: the credentials are a session's"}`,
	} {
		if got := WithoutCredentials(body); got != body {
			t.Errorf("%s became %s", body, got)
		}
	}
}

func TestAMessageThatFailsItsLastDeliveryBecomesADeadLetterThatCanBeSentBack(t *testing.T) {
	w, letters := newWorld(t), &letterBox{}
	in := w.ingester()
	in.DeadLetters = letters
	w.broken = "AddChange"
	failed := in.Handle(t.Context(), now, []Message{
		{ID: "last", Body: signInEvent(), Deliveries: MaxDeliveries},
		{ID: "early", Body: detach("1"), Deliveries: MaxDeliveries - 1},
		{ID: "stored", Body: denial("2"), Deliveries: MaxDeliveries},
	})
	if !slices.Equal(failed, []string{"early"}) || len(letters.bodies) != 1 {
		t.Fatalf("%v come again, and the dead letters are %v", failed, letters.bodies)
	}
	if want := strings.Replace(signInEvent(), "a+/"+secretPart+"==", "REDACTED", 1); letters.bodies[0] != want {
		t.Errorf("the dead letter is %s", letters.bodies[0])
	}
	sentBack, err := in.parse(Message{Body: letters.bodies[0]})
	if err != nil || len(sentBack.facts) != 1 || sentBack.facts[0].KeyHash == "" {
		t.Errorf("sent back, it gives %+v, %v", sentBack, err)
	}
}

func TestALastDeliveryIsLeftToTheQueueIfNoDeadLetterCanBeWritten(t *testing.T) {
	w := newWorld(t)
	w.broken = "Reject"
	failed := w.ingester().Handle(t.Context(), now, []Message{{ID: "1", Body: "bad", Deliveries: MaxDeliveries}})
	if !slices.Equal(failed, []string{"1"}) {
		t.Errorf("%v come again", failed)
	}
}
