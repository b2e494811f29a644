package history

import (
	"fmt"
	"testing"

	"holdfast/internal/core/fact"
)

// shapes are the dense histories whose cost must follow their size. Each tells a story of n parts, and returns the
// work that the rules would do on it.
var shapes = map[string]func(s *story, n int) func(){
	"short grants among snapshots": func(s *story, n int) func() {
		for i := range n {
			name := fact.Inline(fmt.Sprint("job-", i))
			s.put(200*i, web, name, allowing("s3:*"))
			s.remove(200*i+10, web, name)
			s.snapshot(200*i+100, web)
		}
		return func() { judge(s, web) }
	},
	"one name created again and again": func(s *story, n int) func() {
		for i := range n {
			s.create(100*i, web)
			s.grant(100*i+1, web, ours)
			s.version(100*i+2, ours, fmt.Sprint("v", i+2), allowing(fmt.Sprint("a:N", i)))
			s.delete(100*i+3, web)
		}
		return func() { judge(s, web) }
	},
	"a long flap in a group": func(s *story, n int) func() {
		for i := range n {
			s.grant(100*i, ana, fact.Grant(devs))
			s.grant(100*i+1, devs, ours)
			s.remove(100*i+2, devs, ours)
			s.remove(100*i+3, ana, fact.Grant(devs))
		}
		return func() { judge(s, ana) }
	},
	"rewrites that are never widened": func(s *story, n int) func() {
		for i := range n {
			s.put(i, web, inline, allowingOn("sqs:*", fmt.Sprintf("arn:aws:sqs:::q%d/*", i)))
		}
		return func() { judge(s, web) }
	},
	"principals passing through aws-auth": func(s *story, n int) func() {
		for i := range n {
			s.mapOnly(i, web, fact.Holder(fmt.Sprint("role/job-", i)))
		}
		return func() { s.accesses() }
	},
	"a binding in each of many namespaces": func(s *story, n int) func() {
		for i := range n {
			s.viewRole(10*i, fmt.Sprint("pod-", i))
			s.bind(10*i+1, fmt.Sprint("pr-", i), "b")
			s.deleteBindings(10*i+11, fmt.Sprint("pr-", i), fact.Selection{})
		}
		return func() {
			bindings := s.bindings()
			for _, r := range bindings.LossesFor(nil) {
				bindings.Decide(getPodIn("pr-1"), r.Time(), r.Step)
				r.Widened()
			}
		}
	},
}

// judge asks of every loss of a holder what the rules ask.
func judge(s *story, h fact.Holder) {
	x := s.index()
	timeline := x.Timeline(fact.HolderSubject(account, h))
	for _, lifetime := range timeline {
		holdings := x.Holdings(lifetime)
		for _, r := range holdings.Losses() {
			timeline.Of(r.Step.Fact)
			lifetime.Tags(r.Time())
			holdings.Identity(r.Time(), r.Step)
			holdings.Steps()
			r.Widened()
		}
	}
}

// BenchmarkGrowth reports the time for each part of a story, which should be about the same at both sizes.
func BenchmarkGrowth(b *testing.B) {
	for name, shape := range shapes {
		for _, n := range []int{1_000, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				work := shape(newStory(), n)
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/part")
			})
		}
	}
}
