package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

const (
	account = "123456789012"

	web  fact.Holder = "role/web"
	ana  fact.Holder = "user/ana"
	devs fact.Holder = "group/devs"

	ours     fact.Grant = "arn:aws:iam::123456789012:policy/app"
	limit    fact.Grant = "arn:aws:iam::123456789012:policy/limit"
	readOnly fact.Grant = "arn:aws:iam::aws:policy/ReadOnlyAccess"
	inline   fact.Grant = "inline/main"
)

var start = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)

// at is a time in a story, which counts seconds from its start.
func at(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }

func secondOf(t time.Time) int { return int(t.Sub(start) / time.Second) }

// allowing is a policy that allows one action on everything.
func allowing(action string) string { return allowingOn(action, "*") }

func allowingOn(action, resource string) string {
	return fmt.Sprintf(`{"Statement":{"Effect":"Allow","Action":%q,"Resource":%q}}`, action, resource)
}

// story collects facts, and is a fact.Source that notes which subjects are read.
type story struct {
	*fact.Set
	count int
	read  []string
}

func newStory() *story { return &story{Set: fact.NewSet()} }

func (s *story) History(subject fact.Subject) []*fact.Fact {
	s.read = append(s.read, subject.Name)
	return s.Set.History(subject)
}

// add completes and stores a fact. Ids fall as facts are added, so nothing can rest on their order within a second.
func (s *story) add(second int, f fact.Fact) *fact.Fact {
	s.count++
	f.ID, f.Time, f.Account = fmt.Sprint(9_999_999-s.count), at(second), account
	if f.Actor.Principal == "" {
		f.Actor = fact.Actor{Principal: "ci", Tool: fact.Terraform}
	}
	s.Add(&f)
	return &f
}

func (s *story) create(second int, h fact.Holder) *fact.Fact {
	return s.add(second, fact.Fact{Op: fact.OpCreate, Holder: h, HolderID: fmt.Sprint("id-", second)})
}

func (s *story) delete(second int, h fact.Holder) *fact.Fact {
	return s.add(second, fact.Fact{Op: fact.OpDelete, Holder: h})
}

func (s *story) grant(second int, h fact.Holder, g fact.Grant) *fact.Fact {
	return s.put(second, h, g, "")
}

func (s *story) put(second int, h fact.Holder, g fact.Grant, text string) *fact.Fact {
	return s.add(second, fact.Fact{Op: fact.OpGrant, Holder: h, Grant: g, Document: text})
}

func (s *story) remove(second int, h fact.Holder, g fact.Grant) *fact.Fact {
	return s.add(second, fact.Fact{Op: fact.OpRemove, Holder: h, Grant: g})
}

func (s *story) bound(second int, h fact.Holder, policy fact.Grant) {
	s.add(second, fact.Fact{Op: fact.OpGrant, Holder: h, Grant: fact.Boundary, Policy: string(policy)})
}

// snapshot observes a holder with the id that one created at second 0 has.
func (s *story) snapshot(second int, h fact.Holder, edges ...fact.ObservedEdge) {
	s.add(second, fact.Fact{Op: fact.OpObserve, Holder: h, Observed: &fact.Observation{ID: "id-0", Edges: edges}})
}

// version writes a managed policy's default version. The first creates the policy.
func (s *story) version(second int, policy fact.Grant, id, text string) {
	f := fact.Fact{Op: fact.OpVersion, Grant: policy, Version: id, Default: true, Document: text}
	if id == "v1" {
		f.Event = "CreatePolicy"
	}
	s.add(second, f)
}

func (s *story) index() *Index { return NewIndex(s, new(settings.Default())) }

func (s *story) timeline(h fact.Holder) Timeline {
	return s.index().Timeline(fact.HolderSubject(account, h))
}

// holdings returns those of a holder's last lifetime.
func (s *story) holdings(h fact.Holder) *Holdings {
	x := s.index()
	timeline := x.Timeline(fact.HolderSubject(account, h))
	return x.Holdings(timeline[len(timeline)-1])
}

// told words each step as "SECOND ACTION STATE", with "?" after one that only a snapshot saw.
func told(steps []*Step) []string {
	actions := map[Action]string{Granted: "granted", Removed: "removed", Rejected: "rejected", Seen: "seen"}
	var lines []string
	for _, s := range steps {
		line := fmt.Sprintf("%d %s %s", secondOf(s.Time()), actions[s.Action], s.After)
		if s.Inferred() {
			line += "?"
		}
		lines = append(lines, line)
	}
	return lines
}

// losses words each loss as "NAME FROM-TO", and then whatever is special about it.
func losses(losses []*Loss) []string {
	var lines []string
	for _, r := range losses {
		words := []string{r.Grant.Name(), span(r)}
		if r.Through != "" {
			words = append(words, "through", fact.Grant(r.Through).Name())
		}
		if r.Resumes != nil {
			words = append(words, "resumed")
		}
		if r.Unread {
			words = append(words, "blind")
		}
		lines = append(lines, strings.Join(words, " "))
	}
	return lines
}

func span(r *Loss) string {
	if r.Back == nil {
		return fmt.Sprintf("%d-", secondOf(r.Time()))
	}
	return fmt.Sprintf("%d-%d", secondOf(r.Time()), secondOf(r.Back.Time()))
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
