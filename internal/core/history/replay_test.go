package history

import (
	"testing"

	"holdfast/internal/core/fact"
)

func TestTheOrderWithinOneSecond(t *testing.T) {
	tie := func(s *story) {
		s.create(0, web)
		s.grant(1, web, ours)
		s.grant(100, web, ours)
		s.remove(100, web, ours)
	}
	for name, c := range map[string]struct {
		tell func(*story)
		want []string // the steps in second 100
	}{
		"an absent edge is granted before it is removed": {
			func(s *story) {
				s.create(0, web)
				s.remove(100, web, ours)
				s.grant(100, web, ours)
			},
			[]string{"100 granted present", "100 removed absent"},
		},
		"two removals need the grant between them": {
			func(s *story) {
				tie(s)
				s.remove(100, web, ours)
			},
			[]string{"100 removed absent", "100 granted present", "100 removed absent"},
		},
		"on a present edge either may be last": {tie, []string{"100 granted present", "100 removed unknown"}},
		"a later removal shows that the grant was last": {
			func(s *story) {
				tie(s)
				s.remove(200, web, ours)
			},
			[]string{"100 removed absent", "100 granted present"},
		},
		"a later grant shows nothing, and hides what follows": {
			func(s *story) {
				tie(s)
				s.grant(200, web, ours)
				s.snapshot(300, web, fact.ObservedEdge{Grant: ours})
			},
			[]string{"100 granted present", "100 removed unknown"},
		},
		"a snapshot without it shows that the removal was last": {
			func(s *story) {
				tie(s)
				s.snapshot(130, web)
			},
			[]string{"100 granted present", "100 removed absent"},
		},
		"a snapshot that may be stale is passed over": {
			func(s *story) {
				tie(s)
				s.snapshot(129, web)
				s.snapshot(200, web, fact.ObservedEdge{Grant: ours})
			},
			[]string{"100 removed absent", "100 granted present"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			c.tell(s)
			steps := s.timeline(web)[0].Edge(ours).Steps
			expect(t, told(during(steps, period{at(100), at(101)})), c.want...)
		})
	}
}

func TestASnapshotShowsWhatNoEventExplains(t *testing.T) {
	s := newStory()
	attached := fact.ObservedEdge{Grant: ours}
	s.snapshot(0, web, attached)
	s.snapshot(100, web, attached)
	s.snapshot(200, web)
	s.snapshot(300, web)
	s.snapshot(400, web, attached)
	edge := s.timeline(web)[0].Edge(ours)
	expect(t, told(edge.Steps), "0 seen present", "200 removed absent?", "400 granted present?")

	s.remove(150, web, ours)
	inferred := s.index().Inferred(fact.HolderSubject(account, web))
	expect(t, told(inferred), "400 granted present?")
}

func TestASnapshotCloseToAChangeProvesNothing(t *testing.T) {
	s := newStory()
	s.grant(0, web, ours)
	s.snapshot(29, web)
	s.snapshot(71, web)
	s.remove(100, web, ours)
	s.snapshot(129, web, fact.ObservedEdge{Grant: ours})
	expect(t, told(s.timeline(web)[0].Edge(ours).Steps), "0 granted present", "100 removed absent")
}

func TestASnapshotComparesTextByMeaning(t *testing.T) {
	s := newStory()
	s.put(0, web, inline, allowing("s3:GetObject"))
	s.snapshot(100, web, fact.ObservedEdge{Grant: inline, Document: allowing("S3:getobject")})
	s.snapshot(200, web, fact.ObservedEdge{Grant: inline, Document: allowing("sqs:*")})
	expect(t, told(s.timeline(web)[0].Edge(inline).Steps), "0 granted present", "200 granted present?")
}

func TestASnapshotSaysNothingOfATypeThatItDoesNotList(t *testing.T) {
	const unlisted = "cluster/prod"
	s := newStory()
	s.grant(0, web, unlisted)
	s.snapshot(100, web)
	expect(t, told(s.timeline(web)[0].Edge(unlisted).Steps), "0 granted present")
}

func TestARepeatedGrantDoesNotTakeTheEdgeOver(t *testing.T) {
	s := newStory()
	first := s.put(0, web, inline, allowing("s3:*"))
	s.put(10, web, inline, allowing("S3:*"))
	rewrite := s.put(20, web, inline, allowing("sqs:*"))
	s.remove(30, web, inline)
	s.remove(40, web, inline)
	steps := s.timeline(web)[0].Edge(inline).Steps
	for i, want := range []*fact.Fact{first, first, rewrite, rewrite, nil} {
		if steps[i].Granter != want {
			t.Errorf("step %d has the granter %+v, want %+v", i, steps[i].Granter, want)
		}
	}
	if got := removal(steps[3]).Opener(); got != first {
		t.Errorf("the opener is %+v", got)
	}
}

func TestRejectedGrantsBelongToTheRemovalBeforeThem(t *testing.T) {
	s := newStory()
	s.remove(0, web, inline)
	s.add(0, fact.Fact{Op: fact.OpReject, Holder: web, Grant: inline})
	s.add(5, fact.Fact{Op: fact.OpReject, Holder: web, Grant: inline})
	s.grant(10, web, inline)
	s.add(15, fact.Fact{Op: fact.OpReject, Holder: web, Grant: inline})
	own := s.holdings(web).Own()
	expect(t, losses(own), "main 0-10 blind")
	expect(t, told(own[0].Rejections()), "0 rejected absent", "5 rejected absent")
}
