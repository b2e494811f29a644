package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/relayed"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

const account = "123456789012"

var (
	now  = time.Date(2026, 3, 2, 9, 1, 0, 0, time.UTC)
	web  = fact.HolderSubject(account, "role/web")
	ci   = fact.HolderSubject(account, "role/ci")
	prod = fact.Cluster{Region: "eu-west-1", Name: "prod"}
)

func envelope(source, detailType, detail string) string {
	text, _ := json.Marshal(cloudtrail.Envelope{
		Source: source, DetailType: detailType, Account: account, Detail: json.RawMessage(detail),
	})
	return string(text)
}

// call is the event of a call by role/ci. Members that are given last overrule the others.
func call(id, service, name, members string) string {
	record := fmt.Sprintf(`{"eventID":%q,"eventTime":"2026-03-02T09:00:00Z","eventSource":"%s.amazonaws.com",`+
		`"eventName":%q,"userIdentity":{"arn":"arn:aws:sts::%s:assumed-role/ci/run"},%s}`,
		id, service, name, account, members)
	return envelope("aws."+service, cloudtrail.DetailType, record)
}

const edge = `"requestParameters":{"roleName":"web","policyArn":"arn:aws:iam::aws:policy/A"}`

func detach(id string) string { return call(id, "iam", "DetachRolePolicy", edge) }
func denial(id string) string { return call(id, "s3", "GetObject", `"errorCode":"AccessDenied"`) }

func relay(facts ...*fact.Fact) string {
	return envelope(fact.RelaySource, fact.RelayChanges, relayed.Plain(facts...))
}

// inCluster completes a fact as the relay would send it.
func inCluster(id string, f fact.Fact) *fact.Fact {
	f.ID, f.Time, f.Account, f.Cluster = id, now, account, prod
	return &f
}

func authWrite(id string) *fact.Fact {
	return inCluster(id, fact.Fact{Op: fact.OpAuthWrite, Auth: &fact.AuthMap{}})
}

// world is an ingester on a table in memory. It is also the ingester's store and dead letters, and can make them fail.
type world struct {
	*store.Store
	t        *testing.T
	settings settings.Settings
	log      strings.Builder
	meter    *telemetry.Meter
	reasons  []string // of the dead letters
	// broken names the one method that fails.
	broken string
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, settings: settings.Default()}
	w.Store = store.New(&memory.Table{}, &w.settings)
	w.meter = telemetry.New(&w.log, "test")
	return w
}

var errThrottled = errors.New("throttled")

func (w *world) Reject(_ context.Context, _, reason string) error {
	if w.broken == "Reject" {
		return errThrottled
	}
	w.reasons = append(w.reasons, reason)
	return nil
}

func (w *world) AddChange(ctx context.Context, f *fact.Fact) (store.Addition, error) {
	if w.broken == "AddChange" {
		return store.Addition{}, errThrottled
	}
	return w.Store.AddChange(ctx, f)
}

func (w *world) AddDenials(ctx context.Context, denials []*fact.Fact) (int, error) {
	if w.broken == "AddDenials" {
		return 0, errThrottled
	}
	return w.Store.AddDenials(ctx, denials)
}

func (w *world) ingester() *Ingester {
	return &Ingester{Store: w, DeadLetters: w, Settings: &w.settings, Meter: w.meter}
}

// handle delivers one batch, whose messages are called 0, 1 and so on, and returns those that failed.
func (w *world) handle(bodies ...string) []string {
	var messages []Message
	for i, body := range bodies {
		messages = append(messages, Message{ID: fmt.Sprint(i), Body: body})
	}
	return w.ingester().Handle(w.t.Context(), now, messages)
}

// stored returns a subject's changes and then its denials.
func (w *world) stored(subject fact.Subject) []*fact.Fact {
	source := store.NewWholeSource(w.t.Context(), w.Store)
	facts := slices.Concat(source.History(subject), source.Denials(subject))
	if err := source.Err(); err != nil {
		w.t.Fatal(err)
	}
	return facts
}

func (w *world) tasks() []store.Task {
	tasks, err := w.Due(w.t.Context(), now.Add(time.Hour), 0)
	if err != nil {
		w.t.Fatal(err)
	}
	return tasks
}

func TestAnEventIsStoredOnceWithItsTask(t *testing.T) {
	w := newWorld(t)
	failed := w.handle(detach("a"), detach("a"), denial("b"), denial("c"), denial("b"))
	changes := w.stored(web)
	if len(failed) > 0 || len(changes) != 1 || len(w.stored(ci)) != 2 {
		t.Fatalf("failed %v; stored %d changes and %d denials", failed, len(changes), len(w.stored(ci)))
	}
	if f := changes[0]; f.ID != "a" || f.Origin != fact.OriginEvent || !f.Arrived.Equal(now) {
		t.Errorf("stored %+v", f)
	}
	if tasks := w.tasks(); len(tasks) != 2 {
		t.Errorf("got %d tasks, want one for the change and one for the denials", len(tasks))
	}
	if metrics := w.meter.Flush(now); metrics[telemetry.Events] != 3 || metrics[telemetry.Lag] != 60 {
		t.Errorf("the metrics are %v", metrics)
	}
}

func TestAPastedEventIsNotTakenForAWSs(t *testing.T) {
	w := newWorld(t)
	w.ingester().Handle(t.Context(), now, []Message{{Body: detach("a"), Direct: true}})
	if stored := w.stored(web); len(stored) != 1 || stored[0].Origin != fact.OriginInvoke {
		t.Errorf("stored %+v", stored)
	}
}

func TestDifferentChangesWithOneIDAreBothKeptAndJudged(t *testing.T) {
	for name, other := range map[string]string{
		"another call":   call("a", "iam", "AttachRolePolicy", edge),
		"another policy": strings.Replace(detach("a"), "policy/A", "policy/B", 1),
		"another time":   strings.Replace(detach("a"), "09:00:00", "09:00:30", 1),
		"another role":   strings.Replace(detach("a"), `"web"`, `"ci"`, 1),
	} {
		w := newWorld(t)
		w.handle(detach("a"), other)
		w.handle(other, detach("a"))
		if stored := len(w.stored(web)) + len(w.stored(ci)); stored != 2 || len(w.tasks()) != 2 {
			t.Errorf("%s: stored %d changes, with %d tasks", name, stored, len(w.tasks()))
		}
	}
}

func TestAnEventIsNotStoredBesideItsImportedCopy(t *testing.T) {
	w := newWorld(t)
	_, err := w.AddFact(t.Context(), &fact.Fact{
		ID: "a", Time: now.Add(-time.Minute), Arrived: now, Origin: fact.OriginImport, Account: account,
		Event: "DetachRolePolicy", Op: fact.OpRemove, Holder: "role/web", Grant: "arn:aws:iam::aws:policy/A",
		Actor: fact.Actor{Principal: "run"}, // all that the console's CSV says of the caller
	})
	w.handle(detach("a"))
	if stored := w.stored(web); err != nil || len(stored) != 1 {
		t.Errorf("stored %d changes, and %v", len(stored), err)
	}
}

func TestWhatCannotBeUsedIsADeadLetterWithItsReason(t *testing.T) {
	foreign := authWrite("a")
	foreign.Account = "222222222222"
	iamChange := inCluster("a", fact.Fact{Op: fact.OpRemove, Holder: "role/web", Grant: fact.Inline("p")})
	forged := &fact.Observation{Edges: []fact.ObservedEdge{{Grant: fact.PodIdentity.Grant("web")}}}
	association := inCluster("a", fact.Fact{
		Op: fact.OpSet, Holder: "serviceaccount/apps/web", Grant: "service-account", Call: &fact.Call{}, Observed: forged,
	})
	for body, want := range map[string]string{
		relay(association): "fact 1 of a relay's event is not a whole Kubernetes fact",

		"not JSON":        "not an EventBridge event",
		`{"account":"1"}`: `the event's account is "1"`,
		strings.Replace(detach("a"), `"aws.iam"`, `"custom"`, 1):                "is not a CloudTrail event from AWS",
		strings.Replace(detach("a"), `"aws.iam"`, `"aws.partner/x"`, 1):         "is not a CloudTrail event from AWS",
		strings.Replace(detach("a"), `"aws.iam"`, `"aws.s3"`, 1):                "the record says iam.amazonaws.com",
		call("a", "iam", "DetachRolePolicy", edge+`,"recipientAccountId":"22"`): `the record says "22"`,
		call("a", "iam", "DetachRolePolicy", `"requestParameters":{}`):          "has no roleName",
		strings.Replace(detach("a"), "2026", "2400", 1):                         "dated in the future, at 2400-03-02",
		strings.Replace(detach("a"), "T09", "T10", 1):                           "dated in the future",
		strings.Replace(denial("a"), "2026", "2400", 1):                         "dated in the future",

		relay():          "has no facts",
		relay(nil):       "fact 1 of a relay's event is not a whole Kubernetes fact",
		relay(iamChange): "fact 1 of a relay's event is not a whole Kubernetes fact",
		relay(foreign):   `a relayed fact says "222222222222"`,
		envelope(fact.RelaySource, fact.RelayChanges, relayed.Notice("too large")): "a relay reports: too large",
	} {
		w := newWorld(t)
		failed := w.handle(body, detach("sound"))
		if len(failed) > 0 || len(w.reasons) != 1 || !strings.Contains(w.reasons[0], want) {
			t.Errorf("%s: failed %v, with the reasons %q, want %q", body, failed, w.reasons, want)
		}
		if tasks := w.tasks(); len(tasks) != 1 || tasks[0].Fact.ID != "sound" {
			t.Errorf("%s: the tasks are %+v", body, tasks)
		}
	}
}

func TestARelaysFactsAreStoredButForOneFromTheFuture(t *testing.T) {
	everyBinding := &fact.RBAC{Resource: "rolebindings", Namespace: "shop", Deleted: true}
	deleteCollection := inCluster("a", fact.Fact{Op: fact.OpRBAC, Grant: everyBinding.Grant(), RBAC: everyBinding})
	ahead := authWrite("b")
	ahead.Time = now.AddDate(374, 0, 0)

	w := newWorld(t)
	w.handle(relay(deleteCollection, ahead, authWrite("c")))
	stored := slices.Concat(w.stored(deleteCollection.Subject()), w.stored(ahead.Subject()))
	if len(stored) != 2 || stored[0].ID != "a" || stored[1].ID != "c" || stored[1].Origin != fact.OriginRelay {
		t.Errorf("stored %+v", stored)
	}
	if len(w.reasons) != 1 || !strings.Contains(w.reasons[0], `event "b" is dated in the future`) {
		t.Errorf("the reasons are %q", w.reasons)
	}
}

func TestAServiceAccountsLinkIsRelayed(t *testing.T) {
	link := &fact.Observation{Edges: []fact.ObservedEdge{{Grant: "service-account"}, {Grant: "service-account-role"}}}
	write := inCluster("a", fact.Fact{
		Op: fact.OpSet, Holder: "serviceaccount/apps/web", Grant: "service-account", Call: &fact.Call{}, Observed: link,
	})
	w := newWorld(t)
	w.handle(relay(write))
	if stored := w.stored(write.Subject()); len(stored) != 1 || len(stored[0].Observed.Edges) != 2 {
		t.Errorf("stored %+v, and rejected %q", stored, w.reasons)
	}
}

func TestOnlyTheMessagesThatFailedComeAgain(t *testing.T) {
	for broken, want := range map[string][]string{"AddChange": {"0"}, "AddDenials": {"1", "3"}, "Reject": {"2"}} {
		w := newWorld(t)
		w.broken = broken
		if got := w.handle(detach("a"), denial("b"), "not JSON", denial("c")); !slices.Equal(got, want) {
			t.Errorf("when %s fails, %v come again, want %v", broken, got, want)
		}
	}
}

func TestWithDenialsOffOnlyADeniedDeleteClusterIsKept(t *testing.T) {
	w := newWorld(t)
	w.settings.Denials = false
	w.handle(denial("a"), call("b", "eks", "DeleteCluster", `"errorCode":"AccessDenied","requestParameters":{"name":"x"}`))
	if stored := w.stored(ci); len(stored) != 1 || stored[0].ID != "b" {
		t.Errorf("stored %+v", stored)
	}
}

func TestAChangeWithOmittedParametersIsLogged(t *testing.T) {
	w := newWorld(t)
	failed := w.handle(call("a", "iam", "PutRolePolicy", `"requestParameters":{"omitted":true}`))
	if len(failed)+len(w.reasons) > 0 || !strings.Contains(w.log.String(), "not known until the next snapshot") {
		t.Errorf("failed %v, rejected %q, and logged %s", failed, w.reasons, w.log.String())
	}
}

func TestASnapshotsOwnReadIsAHeartbeat(t *testing.T) {
	w := newWorld(t)
	w.handle(call("a", "iam", cloudtrail.HeartbeatEvent, `"requestParameters":null`))
	if heard, err := w.Heard(t.Context(), account); err != nil || !heard.Equal(now) {
		t.Errorf("heard at %v, and %v", heard, err)
	}
}
