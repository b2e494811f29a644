package simulate

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/test/emulator"
)

// The tests here play the loads that a large organization has, and count what they cost.

var (
	logFile  = flag.String("log", "", "replay this log in TestReplay")
	logsTail = flag.Duration("tail", time.Hour, "count the cost of this much of the log's end")
	requests = flag.Int("deadline", 0, "end each job after this many requests")
)

// busy is a quiet story whose ingest function takes denials as the deployed one does: 50 at once, within 5 seconds.
func busy(t *testing.T) *story {
	t.Helper()
	s := quiet(t)
	s.w.batch, s.w.window = 50, 5*time.Second
	return s
}

// TestReplay gives the cost of any log:
//
//	go test ./test/simulate -run Replay -v -log FILE -tail 1h -deadline 700
func TestReplay(t *testing.T) {
	if *logFile == "" {
		t.Skip("no -log was given")
	}
	events, err := emulator.ReadEvents(*logFile)
	if err != nil {
		t.Fatal(err)
	}
	s := busy(t)
	w, k := s.w, s.cluster()
	w.deadline = *requests
	end := events[len(events)-1].Time
	var before usage
	counting := false
	for _, e := range events {
		w.runUntil(e.Time)
		if !counting && e.Time.After(end.Add(-*logsTail)) {
			before, counting = w.used, true
		}
		if e.Line != "" {
			k.deliver(e.Line)
		} else {
			w.publishEvent(string(encode(e.Envelope)))
		}
	}
	w.runUntil(end.Add(5 * time.Minute))
	cost := w.used.since(before)
	t.Logf("%v, $%.5f", cost, cost.tableDollars())
	for _, a := range w.alerts[max(0, len(w.alerts)-3):] {
		t.Logf("%s after the last event: %s", a.sent.Sub(end), a.Summary)
	}
}

// inNamespace logs a call in the cluster. Its object is JSON, or empty.
func (c *cluster) inNamespace(namespace, user, verb, resource, name, object string, code int) {
	line := auditLine{user: user, verb: verb, resource: resource, name: name, object: object, code: code}
	if code != 403 {
		line.group = rbac
	}
	c.auditIn(namespace, line)
}

func (c *cluster) bindAccount(namespace, name string) {
	c.inNamespace(namespace, "deployer", "create", "rolebindings", name,
		`{"roleRef":{"kind":"Role","name":"app"},"subjects":[{"kind":"ServiceAccount","name":"app"}]}`, 201)
}

func (c *cluster) refuseAccount(namespace string) {
	c.inNamespace(namespace, "system:serviceaccount:"+namespace+":app", "list", "pods", "", "", 403)
}

// previews has some namespaces come and go in three days. Their pods are refused while they stop.
func (s *story) previews(k *cluster, count int) {
	const span, life = 3 * day, 50 * time.Minute
	const controller = "system:serviceaccount:kube-system:namespace-controller"
	for i := range count {
		namespace, start := fmt.Sprint("pr-", i), s.cursor.Add(span*time.Duration(i)/time.Duration(count))
		s.w.at(start, func() { k.bindAccount(namespace, "app") })
		s.w.at(start.Add(life), func() { k.inNamespace(namespace, controller, "delete", "rolebindings", "app", "", 200) })
		s.w.at(start.Add(life+time.Second), func() { k.refuseAccount(namespace) })
	}
	s.cursor = s.cursor.Add(span + life + time.Hour)
}

func TestABindingCostsTheSameHoweverManyHaveComeAndGone(t *testing.T) {
	costAfter := func(previews int) usage {
		s := busy(t)
		k := s.cluster()
		s.previews(k, previews)
		s.play()
		s.then(func() { k.bindAccount("shop", "new") })
		cost := s.play()
		s.w.checkAgainstScan()
		return cost
	}
	few, many := costAfter(20), costAfter(200)
	t.Logf("after 20 previews: %v; after 200: %v", few, many)
	within(t, many, 1, few)
}

// detachWatched has a watched role lose a policy, and fails the test unless that is alerted within three minutes.
func (s *story) detachWatched(t *testing.T, after time.Duration) {
	t.Helper()
	name := s.name("pay-watched")
	s.existing(name, s3Policy)
	s.wait(after, after)
	lost := s.cursor
	s.detach(s.person(), name, s3Policy)
	s.w.runUntil(lost.Add(5 * time.Minute))
	i := slices.IndexFunc(s.w.alerts, func(a alert) bool { return a.Losses[0].Holder == holderNamed(name) })
	if i < 0 {
		t.Fatal("the watched role's loss was not alerted")
	}
	delay := s.w.alerts[i].sent.Sub(lost)
	t.Logf("alerted after %s", delay)
	if delay > 3*time.Minute {
		t.Errorf("that is over three minutes")
	}
}

func TestWorkThatIsTooLongForOneJobDelaysNoAlertAndIsFinished(t *testing.T) {
	const many = 800
	const shared fact.Grant = "arn:aws:iam::" + firstAccount + ":policy/shared"
	for name, c := range map[string]struct {
		begin  func(*story)
		losses int
	}{
		"a binding, after many service accounts were refused": {begin: func(s *story) {
			k := s.cluster()
			for i := range many {
				s.w.at(s.cursor, func() { k.refuseAccount(fmt.Sprint("pr-", i)) })
			}
			s.skip(40 * day)
			s.then(func() { k.bindAccount("shop", "new") })
		}},
		"a sweep": {losses: many, begin: func(s *story) {
			by, start := s.run("stack", pulumi), s.cursor
			s.listHolders(by, s3Policy)
			for i := range many {
				s.existing(s.name(fmt.Sprint(i)), s3Policy)
				s.detach(by, s.name(fmt.Sprint(i)), s3Policy)
				s.cursor = start
			}
		}},
		"one change that many have read": {losses: many, begin: func(s *story) {
			by := s.sharedRun(terraform)
			s.version(by, shared, s3Action, sqsAction)
			for i := range many {
				start := s.cursor
				s.create(by, s.name(fmt.Sprint(i, "-watched")))
				s.attach(by, s.name(fmt.Sprint(i, "-watched")), shared)
				s.cursor = start.Add(time.Second)
			}
			s.skip(3 * time.Hour)
			s.version(s.sharedRun(terraform), shared, s3Action)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := busy(t)
			s.w.deadline = 700
			c.begin(s)
			s.detachWatched(t, time.Minute)
			s.w.settle()
			s.w.checkAgainstScan()
			losses := 0
			for _, f := range s.w.standing() {
				losses += len(f.Losses)
			}
			if losses != c.losses+1 || len(s.w.alarms) > 0 {
				t.Errorf("got %d losses and the alarms %q, want %d and none", losses, s.w.alarms, c.losses+1)
			}
		})
	}
}

func TestATaskThatKeepsFailingIsToldOfAndHoldsUpNoOther(t *testing.T) {
	s := busy(t)
	s.w.deadline = 700
	by, start := s.sharedRun(terraform), s.cursor
	for i := range 100 {
		s.create(by, s.name(fmt.Sprint(i)))
		s.cursor = start
	}
	s.w.unreadable = fact.HolderSubject(s.id, holderNamed(s.name("7"))).String()
	s.detachWatched(t, 0)

	s.w.runUntil(start.Add(2 * time.Hour))
	if left := s.w.tasks(); len(left) != 1 || left[0].Subject.String() != s.w.unreadable {
		t.Errorf("%d tasks are left, want only the unreadable role's", len(left))
	}
	told := strings.Join(s.w.alarms, "\n")
	if len(s.w.alarms) != 1 || !strings.Contains(told, s.w.unreadable) || !strings.Contains(told, errUnreadable.Error()) {
		t.Errorf("want one alarm with the role and the cause, got %q", s.w.alarms)
	}
	s.w.unreadable = ""
	s.w.settle()
}

func TestAScannersHourCostsTheSameWithMoreActionsAtRest(t *testing.T) {
	// After half a day of denials of many actions, thirty of them are denied again.
	costAmong := func(actions int) usage {
		s := busy(t)
		name := s.name("scanner")
		s.existing(name)
		scan := func(count int) usage {
			for i := range 4 * count {
				s.w.at(s.cursor.Add(time.Duration(i/4)*2*time.Second), func() { s.deny(name, fmt.Sprint("glue:Get", i/4)) })
			}
			s.cursor = s.cursor.Add(time.Hour)
			return s.play()
		}
		for range 12 {
			scan(actions)
		}
		return scan(30)
	}
	few, many := costAmong(30), costAmong(120)
	t.Logf("among 30 actions: %v; among 120: %v", few, many)
	within(t, many, 1.25, few)
}

func TestAFloodIsNotStored(t *testing.T) {
	const denials = 10_000
	all, _ := flood(t, denials)
	if all.writeUnits > denials/10 {
		t.Errorf("%d denials cost %v", denials, all)
	}
}

func TestANameOfAnyLengthIsStored(t *testing.T) {
	s := busy(t)
	k, name, long := s.cluster(), s.name("app"), strings.Repeat("x", 200_000)
	s.existing(name)
	s.then(func() {
		s.deny(name, "s3:"+long)
		k.list("app", long)
		k.list(long[:3000], "pods")
		k.writeBinding("create", long[:3000])
	})
	s.detachWatched(t, time.Minute)
	s.w.settle()
	s.w.checkEvents()
}
