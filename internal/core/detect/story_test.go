package detect_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/owner"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
)

const (
	account = "123456789012"
	second  = time.Second
	minute  = time.Minute
	hour    = time.Hour
	day     = 24 * hour
)

// story tells what happened, one fact at a time. Each fact comes a second after the last, unless after says otherwise.
type story struct {
	t        *testing.T
	settings settings.Settings
	account  string
	actor    fact.Actor
	now      time.Time
	step     time.Duration
	facts    []*fact.Fact
}

// tell runs each story as a subtest.
func tell(t *testing.T, stories map[string]func(*story)) {
	for name, told := range stories {
		t.Run(name, func(t *testing.T) {
			told(&story{t: t, settings: settings.Default(), account: account, actor: terraform,
				now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)})
		})
	}
}

func as(tool fact.Tool, holder string) fact.Actor {
	return fact.Actor{Principal: arnOf(fact.Holder(holder)), Session: "one", Tool: tool}
}

func arnOf(h fact.Holder) string { return "arn:aws:iam::" + account + ":" + string(h) }

func token(a fact.Actor, stack string) fact.Actor { a.Stack = stack; return a }

var (
	terraform      = as(fact.Terraform, "role/ci")
	nextApply      = fact.Actor{Principal: terraform.Principal, Session: "two", Tool: fact.Terraform}
	otherTeam      = as(fact.Terraform, "role/other-ci")
	pulumi         = as(fact.Pulumi, "role/ci")
	cloudFormation = as(fact.CloudFormation, "role/cdk")
	crossplane     = as(fact.Crossplane, "role/crossplane")
	job            = as(fact.SDK, "role/job")
	person         = as(fact.Console, "user/ana")
)

func (s *story) by(a fact.Actor) *story          { s.actor = a; return s }
func (s *story) after(d time.Duration) *story    { s.step = d; return s }
func (s *story) watch(patterns ...string) *story { s.settings.Watch = patterns; return s }

// wait lets time pass with nothing happening.
func (s *story) wait(d time.Duration) *story { s.now = s.now.Add(d); return s }

func (s *story) add(event string, f fact.Fact) *story {
	s.now, s.step = s.now.Add(s.step), second
	f.ID, f.Time, f.Account, f.Event = fmt.Sprintf("event-%04d", len(s.facts)), s.now, s.account, event
	if f.Op != fact.OpObserve && f.Op != fact.OpObservePolicy && f.Op != fact.OpLookup && f.Actor.Principal == "" {
		f.Actor = s.actor
	}
	s.facts = append(s.facts, &f)
	return s
}

func (s *story) last() *fact.Fact { return s.facts[len(s.facts)-1] }

// judge evaluates just after the last fact has settled. It does so again with the facts shuffled and repeated, and
// with ids that sort the other way, since neither may matter.
func (s *story) judge() []finding.Finding {
	s.t.Helper()
	now := s.now.Add(s.settings.Windows.Settle.D())
	findings, _ := reconcile.All(fact.NewSet(s.facts...), &s.settings, now)
	s.checkStoredVerdicts(now, findings)
	mixed := slices.Concat(s.facts, s.facts)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(mixed), func(i, j int) { mixed[i], mixed[j] = mixed[j], mixed[i] })
	again, _ := reconcile.All(fact.NewSet(mixed...), &s.settings, now)
	if diff := cmp.Diff(findings, again); diff != "" {
		s.t.Errorf("findings (-in order +shuffled):\n%s", diff)
	}
	renamed := fact.NewSet()
	for i, f := range s.facts {
		twin := *f
		twin.ID = fmt.Sprintf("event-%04d", len(s.facts)-i)
		renamed.Add(&twin)
	}
	again, _ = reconcile.All(renamed, &s.settings, now)
	if diff := cmp.Diff(outline(findings), outline(again)); diff != "" {
		s.t.Errorf("findings (-as told +with other ids):\n%s", diff)
	}
	return findings
}

// checkStoredVerdicts makes sure that verdicts lose nothing in the table, and that none is over before its last denial.
func (s *story) checkStoredVerdicts(now time.Time, want []finding.Finding) {
	s.t.Helper()
	facts := fact.NewSet(s.facts...)
	detector := detect.New(facts, owner.NewSummarizer(facts, &s.settings), &s.settings, now)
	var fresh, stored []finding.Verdict
	for _, subject := range facts.Subjects() {
		fresh = append(fresh, detector.Judge(subject).Verdicts...)
	}
	text, err := json.Marshal(fresh)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	if diff := cmp.Diff(fresh, stored, cmpopts.IgnoreFields(finding.Verdict{}, "Facts")); diff != "" {
		s.t.Errorf("verdicts (-fresh +stored):\n%s", diff)
	}
	if diff := cmp.Diff(want, reconcile.Findings(stored, &s.settings, now)); diff != "" {
		s.t.Errorf("findings (-fresh +stored):\n%s", diff)
	}
	for _, v := range fresh {
		for _, e := range v.Evidence {
			if e.Denied && !v.OpenAt(e.Time.Add(-time.Nanosecond)) {
				s.t.Errorf("the %s on %s is over at %s, before a denial at %s", v.Kind, v.Edge(), v.End, e.Time)
			}
		}
	}
}

// outline writes each finding as "KIND STATUS SEVERITY CONFIDENCE: HOLDER GRANT, ...", in sorted order.
func outline(findings []finding.Finding) []string {
	var lines []string
	for _, f := range findings {
		var edges []string
		for _, l := range f.Losses {
			edges = append(edges, string(l.Holder)+" "+l.Grant.Name())
		}
		lines = append(lines, fmt.Sprintf("%s %s %s %s: %s", f.Kind, f.Status, f.Severity, f.Confidence,
			strings.Join(edges, ", ")))
	}
	slices.Sort(lines)
	return lines
}

// result is the worst finding of a story.
type result struct {
	finding.Finding
	t *testing.T
}

// gives checks that the story so far has exactly these findings, in outline.
func (s *story) gives(want ...string) result {
	s.t.Helper()
	findings := s.judge()
	slices.Sort(want)
	if !slices.Equal(outline(findings), want) {
		s.t.Fatalf("findings:\n got %q\nwant %q", outline(findings), want)
	}
	for _, f := range findings {
		s.t.Logf("\n%s\n%s\n%s", f.Summary, f.Cause, f.Fix)
		if f.Summary == "" || f.Cause == "" || f.Fix == "" || len(f.Evidence) == 0 || strings.Contains(f.Cause+f.Fix, "%!") {
			s.t.Errorf("%s is not fully written out: %+v", f.Kind, f)
		}
	}
	if len(findings) == 0 {
		return result{t: s.t}
	}
	return result{findings[0], s.t}
}

func (s *story) isQuiet() { s.t.Helper(); s.gives() }

// words is the finding's prose and commands.
func (r result) words() string {
	mends := notice.Of(&r.Finding, len(r.Losses)).Command.Steps
	return strings.Join([]string{r.Summary, r.Cause, r.Fix, mends.String()}, "\n")
}

func (r result) says(phrases ...string) result {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.words(), phrase) {
			r.t.Errorf("the finding never says %q:\n%s", phrase, r.words())
		}
	}
	return r
}

func (r result) neverSays(phrases ...string) {
	r.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(r.words(), phrase) {
			r.t.Errorf("the finding says %q:\n%s", phrase, r.words())
		}
	}
}

// lost checks the first loss.
func (r result) lost(state finding.State, removals int, without time.Duration) result {
	r.t.Helper()
	if l := r.Losses[0]; l.State != state || l.Removals != removals || l.SecondsWithout != int64(without/second) {
		r.t.Errorf("the loss is %s after %d removals and %d s, want %s, %d and %s", l.State, l.Removals, l.SecondsWithout,
			state, removals, without)
	}
	return r
}

func (r result) denied(n int) result {
	r.t.Helper()
	if r.Impact.Denied != n {
		r.t.Errorf("%d calls denied, want %d", r.Impact.Denied, n)
	}
	return r
}

func (r result) stacks(granter, remover string) result {
	r.t.Helper()
	if r.Owner != granter || r.Remover != remover {
		r.t.Errorf("owner %q and remover %q, want %q and %q", r.Owner, r.Remover, granter, remover)
	}
	return r
}

// allow is a document that allows some actions on everything.
func allow(actions ...string) string { return allowOn("*", actions...) }

func allowOn(resource string, actions ...string) string {
	list, _ := json.Marshal(actions)
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":%s,"Resource":%q}]}`, list,
		resource)
}
