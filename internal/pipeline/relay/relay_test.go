package relay

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/relayed"
	"holdfast/internal/pipeline/telemetry"
)

// world is a relay, with the bus and the dead-letter queue that it sends to.
type world struct {
	t     *testing.T
	relay *Relay
	log   bytes.Buffer
	// refuses says which events the bus refuses, besides those that are too large for it.
	refuses func(detail string) bool

	events  int
	facts   map[string][]*fact.Fact // by detail type
	notices []string
	letters []*fact.Fact
}

const maxEvent = 256 << 10 // for EventBridge and for SQS

func newWorld(t *testing.T) *world {
	w := &world{t: t, facts: map[string][]*fact.Fact{}, refuses: func(string) bool { return false }}
	w.relay = &Relay{
		Bus: w, DeadLetters: w, Region: "eu-west-1", Meter: telemetry.New(&w.log, "test"), Sleep: func(time.Duration) {},
	}
	return w
}

func (w *world) Put(_ context.Context, _, detailType, detail string) error {
	if len(detail) > maxEvent || w.refuses(detail) {
		return errors.New("refused")
	}
	w.events++
	facts, err := relayed.Decode([]byte(detail))
	if err != nil {
		w.notices = append(w.notices, err.Error())
	}
	w.facts[detailType] = append(w.facts[detailType], facts...)
	return nil
}

func (w *world) Reject(_ context.Context, body, _ string) error {
	facts, err := relayed.Decode([]byte(body))
	if err != nil || len(body) > maxEvent {
		w.t.Errorf("a dead letter of %d bytes that cannot be sent back: %v", len(body), err)
	}
	w.letters = append(w.letters, facts...)
	return nil
}

func packed(payload kubeaudit.Payload) []byte {
	var data bytes.Buffer
	writer := gzip.NewWriter(&data)
	_ = json.NewEncoder(writer).Encode(payload)
	_ = writer.Close()
	return data.Bytes()
}

func (w *world) deliver(lines ...string) error {
	payload := kubeaudit.Payload{Owner: "123456789012", LogGroup: kubeaudit.LogGroup("prod")}
	for _, line := range lines {
		payload.LogEvents = append(payload.LogEvents, kubeaudit.LogEvent{Timestamp: 1772452800000, Message: line})
	}
	return w.relay.Handle(w.t.Context(), packed(payload))
}

func (w *world) mustDeliver(lines ...string) {
	w.t.Helper()
	if err := w.deliver(lines...); err != nil {
		w.t.Fatal(err)
	}
}

// only returns the one fact that the bus has had, of either type.
func (w *world) only() *fact.Fact {
	w.t.Helper()
	all := fact.Merge(w.facts[fact.RelayChanges], w.facts[fact.RelayDenials])
	if len(all) != 1 {
		w.t.Fatalf("the bus has had %d facts", len(all))
	}
	return all[0]
}

// expectNotice checks that the audit account and the relay's own log both heard that an event's contents are unknown.
func (w *world) expectNotice(event string) {
	w.t.Helper()
	want := "(audit event " + event + ") are recorded as unknown"
	if len(w.notices) != 1 || !strings.Contains(w.notices[0], want) || !strings.Contains(w.log.String(), want) {
		w.t.Errorf("the notices are %q, and the log is:\n%s", w.notices, &w.log)
	}
}

// auditLine is one request, with some more fields.
func auditLine(id, verb string, code int, fields string) string {
	return fmt.Sprintf(`{"auditID":%q,"stage":"ResponseComplete","verb":%q,"responseStatus":{"code":%d},`+
		`"requestReceivedTimestamp":"2026-03-02T12:00:00Z",%s}`, id, verb, code, fields)
}

const (
	byPerson     = `"user":{"username":"admin"},`
	byController = `"user":{"username":"system:serviceaccount:flux:sync"},`
)

// authWrite is a write of aws-auth. Each of its mappings is about 100 bytes in a fact.
func authWrite(id string, mappings int) string {
	var roles strings.Builder
	for i := range mappings {
		fmt.Fprintf(&roles, "- rolearn: arn:aws:iam::123456789012:role/team-%05d\n  username: team-%05[1]d\n", i)
		roles.WriteString("  groups: [developers]\n")
	}
	return auditLine(id, "update", 200, byPerson+fmt.Sprintf(
		`"objectRef":{"resource":"configmaps","namespace":"kube-system","name":"aws-auth"},`+
			`"responseObject":{"kind":"ConfigMap","data":{"mapRoles":%q}}`, &roles))
}

func bindingWrite(id string, subjects int) string {
	var users []string
	for i := range subjects {
		users = append(users, fmt.Sprintf(`{"kind":"User","name":"%090d"}`, i))
	}
	return auditLine(id, "update", 200, byPerson+fmt.Sprintf(
		`"objectRef":{"apiGroup":"rbac.authorization.k8s.io","resource":"clusterrolebindings","name":"all"},`+
			`"responseObject":{"kind":"ClusterRoleBinding","roleRef":{"kind":"ClusterRole","name":"view"},"subjects":[%s]}`,
		strings.Join(users, ",")))
}

func refusal(id, name string) string {
	return auditLine(id, "get", 403, byController+fmt.Sprintf(
		`"objectRef":{"resource":"pods","name":%q},"annotations":{"authorization.k8s.io/decision":"forbid"}`, name))
}

func TestChangesAndDenialsGoApartInBatchesAndOnce(t *testing.T) {
	w := newWorld(t)
	lines := []string{authWrite("w", 2), authWrite("w", 2)}
	for i := range 60 {
		lines = append(lines, refusal(fmt.Sprint(i), "web"))
	}
	w.mustDeliver(lines...)
	changes, denials := w.facts[fact.RelayChanges], w.facts[fact.RelayDenials]
	if len(changes) != 1 || len(denials) != 60 || w.events != 4 {
		t.Fatalf("%d changes and %d denials in %d events", len(changes), len(denials), w.events)
	}
	if want := (fact.Cluster{Region: "eu-west-1", Name: "prod"}); changes[0].Cluster != want {
		t.Errorf("the cluster is %v", changes[0].Cluster)
	}
}

func TestLargeFactsAreCarriedWhole(t *testing.T) {
	w := newWorld(t)
	sizes := []int{2, 3000, 1500, 1500, 2}
	var lines []string
	for i, mappings := range sizes {
		lines = append(lines, authWrite(fmt.Sprint(i), mappings))
	}
	w.mustDeliver(lines...)
	changes := w.facts[fact.RelayChanges]
	if len(changes) != len(sizes) || len(w.notices) > 0 {
		t.Fatalf("%d facts, and the notices %q", len(changes), w.notices)
	}
	for i, f := range changes {
		if f.Auth.Unknown || len(f.Auth.Mappings) != sizes[i] {
			t.Errorf("a write of %d mappings arrived with %d", sizes[i], len(f.Auth.Mappings))
		}
	}
}

func TestAFactTooLargeToCarryIsRecordedAsUnknownAndReported(t *testing.T) {
	for name, c := range map[string]struct {
		line      string
		isOutline func(*fact.Fact) bool
	}{
		"aws-auth": {authWrite("big", 5000), func(f *fact.Fact) bool { return f.Auth.Unknown && f.Auth.Mappings == nil }},
		"a binding": {bindingWrite("big", 5000), func(f *fact.Fact) bool {
			return f.RBAC.Unknown && f.Grant.Name() == "all"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.mustDeliver(c.line)
			if f := w.only(); f.ID != "big" || !c.isOutline(f) {
				t.Errorf("got %+v", f)
			}
			w.expectNotice("big")
		})
	}
}

func TestAFactThatTheBusRefusesIsRecordedAsUnknownAndTakesNoOtherWithIt(t *testing.T) {
	w := newWorld(t)
	w.refuses = func(detail string) bool { return len(detail) > 2000 }
	w.mustDeliver(authWrite("big", 1000), authWrite("small", 1))
	changes := w.facts[fact.RelayChanges]
	if len(changes) != 2 || !changes[0].Auth.Unknown || len(changes[1].Auth.Mappings) != 1 {
		t.Errorf("got %+v", changes)
	}
	w.expectNotice("big")
}

func TestWhenTheBusIsDownFactsAreKeptWholeAndTheDeliveryFails(t *testing.T) {
	w := newWorld(t)
	w.refuses = func(string) bool { return true }
	err := w.deliver(authWrite("1", 1), authWrite("2", 1), authWrite("3", 3000), authWrite("4", 5000))
	if err == nil || len(w.letters) != 4 {
		t.Fatalf("%d facts were kept, and the error is %v", len(w.letters), err)
	}
	if len(w.letters[2].Auth.Mappings) != 3000 || !w.letters[3].Auth.Unknown {
		t.Error("a dead letter must be whole where it can be, and otherwise say that it is not")
	}
}

func TestABriefRefusalIsWaitedOut(t *testing.T) {
	w := newWorld(t)
	puts := 0
	w.refuses = func(string) bool {
		puts++
		return puts < attempts
	}
	w.mustDeliver(authWrite("1", 2))
	if f := w.only(); len(f.Auth.Mappings) != 2 || len(w.letters)+len(w.notices) > 0 {
		t.Errorf("got %+v, with %d dead letters and the notices %q", f, len(w.letters), w.notices)
	}
}

func TestAWriteThatTheLogCutShortIsUnknownAndLogged(t *testing.T) {
	w := newWorld(t)
	w.mustDeliver(authWrite("cut", 100)[:2000])
	if f := w.only(); !f.Auth.Unknown || !strings.Contains(w.log.String(), "its contents are unknown") {
		t.Errorf("got %+v, and the log:\n%s", f.Auth, &w.log)
	}
}

func TestAControllersWritesCostOneEventADayOnceOneHasArrived(t *testing.T) {
	w := newWorld(t)
	write := func(id string) string {
		return auditLine(id, "patch", 200, byController+`"objectRef":{"resource":"services","namespace":"shop"}`)
	}
	w.refuses = func(string) bool { return true }
	if w.deliver(write("1")) == nil {
		t.Error("the refusal was hidden")
	}
	w.refuses = func(string) bool { return false }
	w.mustDeliver(write("2"))
	w.mustDeliver(write("3"))
	if w.only().Op != fact.OpUse || w.events != 1 {
		t.Errorf("%d events", w.events)
	}
}

func TestAnUnreadableLineIsCountedAndNotCopied(t *testing.T) {
	w := newWorld(t)
	w.mustDeliver(`{"hunter2`, authWrite("1", 1))
	metrics := w.relay.Meter.Flush(time.Time{})
	if w.only().ID != "1" || metrics[telemetry.Rejects] != 1 || strings.Contains(w.log.String(), "hunter2") {
		t.Errorf("the log is:\n%s", &w.log)
	}
}

func TestOnlyAClustersDeliveryIsRead(t *testing.T) {
	w := newWorld(t)
	for want, data := range map[string][]byte{
		"not a CloudWatch Logs delivery": []byte("text"),
		"not an EKS cluster's log group": packed(kubeaudit.Payload{LogGroup: "/aws/lambda/x"}),
	} {
		if err := w.relay.Handle(t.Context(), data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := w.relay.Handle(t.Context(), packed(kubeaudit.Payload{MessageType: "CONTROL_MESSAGE"})); err != nil {
		t.Errorf("a control message: %v", err)
	}
}

func TestARefusalOfAVeryLongNameIsCarriedWithItsStart(t *testing.T) {
	w := newWorld(t)
	w.mustDeliver(refusal("big", strings.Repeat("x", 400<<10)))
	if f := w.only(); len(f.Call.Name)+len(f.Call.Namespace) > 3000 || f.Call.Resource != "pods" || len(w.notices) > 0 {
		t.Errorf("got %.200v and the notices %q", f.Call, w.notices)
	}
}
