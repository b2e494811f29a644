package history

import (
	"fmt"
	"slices"
	"testing"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
)

func decide(h *Holdings, action string, second int, undo *Step) access.Answer {
	answer := h.Decide(&fact.Fact{Denial: &fact.Denial{Action: action, Resource: "*"}}, at(second), undo)
	answer.Outcome = answer.ByKnown
	return answer
}

func TestADocumentFollowsItsDefaultVersion(t *testing.T) {
	s := newStory()
	s.version(0, ours, "v1", allowing("a:One"))
	s.version(10, ours, "v9", allowing("a:Nine"))
	s.version(10, ours, "v10", allowing("a:Ten"))
	s.add(20, fact.Fact{Op: fact.OpVersion, Grant: ours, Version: "v11", Document: allowing("a:Spare")})
	s.add(30, fact.Fact{Op: fact.OpDefaultVersion, Grant: ours, Version: "v1"})
	s.add(100, fact.Fact{Op: fact.OpDeleteVersion, Grant: ours, Version: "v9"})
	s.add(100, fact.Fact{Op: fact.OpObservePolicy, Grant: ours, Version: "v12", Document: allowing("a:Unlogged")})
	document := s.index().Document(fact.DocumentSubject(account, ours))
	for second, want := range map[int]string{9: "a:One", 10: "a:Ten", 20: "a:Ten", 30: "a:One", 100: "a:Unlogged"} {
		if _, content := document.At(at(second), nil); content.Text != allowing(want) {
			t.Errorf("at %d: got %s, want %s", second, content.Text, want)
		}
	}
	if !document.Last().Inferred() || s.index().PolicyDeleted(account, ours) {
		t.Errorf("the history ends with %v", told(document.Steps))
	}
	s.add(200, fact.Fact{Op: fact.OpDeletePolicy, Grant: ours})
	if !s.index().PolicyDeleted(account, ours) || s.index().PolicyDeleted(account, limit) {
		t.Error("only the policy whose delete was seen is known to be deleted")
	}
}

func TestARewriteEndsWhenItsTextIsBack(t *testing.T) {
	s := newStory()
	s.create(0, web)
	for i, action := range []string{"a:A", "a:B", "A:b", "a:C", "a:A"} {
		s.put(10*(i+1), web, inline, allowing(action))
	}
	expect(t, losses(s.holdings(web).Own()), "main 20-50", "main 40-", "main 50-")
}

func TestAPromptReturnWithOtherTextIsAlsoARewrite(t *testing.T) {
	s := newStory()
	s.create(0, web)
	s.put(1, web, inline, allowing("a:A"))
	s.remove(100, web, inline)
	s.put(101, web, inline, allowing("a:B"))

	s.version(0, ours, "v1", allowing("a:A"))
	s.grant(1, web, ours)
	s.remove(200, web, ours)
	s.add(201, fact.Fact{Op: fact.OpDeletePolicy, Grant: ours})
	s.version(202, ours, "v1", allowing("a:B"))
	s.grant(203, web, ours)
	expect(t, losses(s.holdings(web).Losses()), "main 100-101", "main 101- resumed", "app 200-203", "app 203- resumed")
}

// member tells of a user who has a policy, an AWS-managed one, a boundary and a group, each of which changes.
func member() *story {
	s := newStory()
	s.create(0, ana)
	s.create(0, devs)
	s.put(1, devs, inline, allowing("sqs:*"))
	s.version(0, ours, "v1", allowing("s3:*"))
	s.version(0, limit, "v1", allowing("*"))
	s.version(5, ours, "v2", allowing("s3:Get*")) // before she has it
	s.grant(10, ana, ours)
	s.grant(10, ana, readOnly)
	s.grant(10, ana, fact.Grant(devs))
	s.bound(20, ana, limit)
	s.version(1000, ours, "v3", allowing("s3:GetObject"))
	s.version(2000, limit, "v2", allowing("s3:*"))
	s.remove(3000, devs, inline)
	s.remove(4000, ana, readOnly)
	s.remove(5000, ana, ours)
	s.version(6000, ours, "v4", allowing("a:A")) // after she had it
	return s
}

func TestAHolderLosesThroughWhatItHadAtTheTime(t *testing.T) {
	expect(t, losses(member().holdings(ana).Losses()),
		"boundary 20-", "app 1000- through app", "boundary 2000- through limit", "main 3000- through devs",
		"ReadOnlyAccess 4000- blind", "app 5000-")
}

func TestOwnAndDirectReadNoMoreThanTheySay(t *testing.T) {
	s := member()
	expect(t, losses(s.holdings(ana).Own()), "boundary 20- blind", "ReadOnlyAccess 4000- blind", "app 5000- blind")
	expect(t, s.read, ana.Key())

	s = member()
	expect(t, losses(s.holdings(ana).Direct()),
		"boundary 20-", "app 1000- through app", "boundary 2000- through limit", "ReadOnlyAccess 4000- blind", "app 5000-")
	expect(t, s.read, ana.Key(), ours.Key(), limit.Key())
}

func TestRightsAtATimeAndWithAStepUndone(t *testing.T) {
	holdings := member().holdings(ana)
	narrowing := holdings.Losses()[2].Step
	for _, c := range []struct {
		action string
		second int
		undo   *Step
		want   access.Decision
	}{
		{"s3:GetObject", 9, nil, access.NotAllowed},
		{"s3:GetObject", 10, nil, access.Allowed},
		{"s3:GetObjectAcl", 1000, nil, access.NotAllowed},
		{"sqs:SendMessage", 1999, nil, access.Allowed},
		{"sqs:SendMessage", 2000, nil, access.NotAllowed},
		{"sqs:SendMessage", 2000, narrowing, access.Allowed},
	} {
		if got := decide(holdings, c.action, c.second, c.undo); got.Decision != c.want {
			t.Errorf("%s at %d: got %+v, want %s", c.action, c.second, got, c.want)
		}
	}
	expect(t, decide(holdings, "a:A", 10, nil).On(fact.IdentityLayer).Unread, string(readOnly))
}

func TestLeavingAGroupIsBlindUnlessAllOfItIsKnown(t *testing.T) {
	s := member()
	s.grant(10, ana, "group/old")
	s.remove(7000, ana, "group/old")
	s.grant(10, ana, "group/seen")
	s.snapshot(100, "group/seen")
	s.remove(7500, ana, "group/seen")
	s.remove(8000, ana, fact.Grant(devs))
	all := losses(s.holdings(ana).Losses())
	expect(t, all[len(all)-3:], "old 7000- blind", "seen 7500-", "devs 8000-")
}

func TestRemovingABoundaryIsNoLossAndEndsOne(t *testing.T) {
	s := newStory()
	s.bound(0, web, limit)
	s.remove(10, web, fact.Boundary)
	expect(t, losses(s.holdings(web).Losses()), "boundary 0-10 blind")
}

func TestAStoredEventNameIsDecidedAsItsAction(t *testing.T) {
	s := newStory()
	s.put(0, web, inline, allowing("s3:ListAllMyBuckets"))
	if got := decide(s.holdings(web), "s3:ListBuckets", 1, nil); got.Decision != access.Allowed {
		t.Errorf("got %+v", got)
	}
}

func TestAmongManyShortGrantsOnlyThoseInForceAreLookedAt(t *testing.T) {
	const jobs = 20 * fewEdges
	s := newStory()
	s.create(0, web)
	s.put(1, web, inline, allowing("job:Always"))
	for job := range jobs {
		name := fact.Inline(fmt.Sprint("job-", job))
		s.put(10+10*job, web, name, allowing(fmt.Sprint("job:N", job)))
		s.remove(35+10*job, web, name)
	}
	holdings := s.holdings(web)
	for job, removal := range holdings.Own() {
		second, action := 35+10*job, fmt.Sprint("job:N", job)
		got := []access.Decision{
			decide(holdings, action, second-1, nil).Decision, decide(holdings, action, second, removal.Step).Decision,
			decide(holdings, "job:Always", second, nil).Decision, decide(holdings, action, second, nil).Decision,
		}
		if !slices.Equal(got, []access.Decision{access.Allowed, access.Allowed, access.Allowed, access.NotAllowed}) {
			t.Fatalf("job %d: got %v", job, got)
		}
		if n := len(holdings.Lifetime.edgesAt(at(second), nil)); n > 2*fewEdges {
			t.Fatalf("job %d: %d edges were looked at", job, n)
		}
	}
}

func TestWidenedFindsTheFirstTextThatAllowsAsMuch(t *testing.T) {
	s := newStory()
	s.create(0, web)
	for i, resource := range []string{"q/1", "q/2", "x", "q/2*", "y", "q/*", "z"} {
		s.put(i+1, web, inline, allowingOn("sqs:*", "arn:aws:sqs:::"+resource))
	}
	var got []string
	for _, r := range s.holdings(web).Own() {
		got = append(got, span(&Loss{Step: r.Step, Back: r.Widened()}))
	}
	expect(t, got, "2-6", "3-4", "4-", "5-6", "6-", "7-")
}

func TestALossEndsWithTheLatestTextAfterManyNearMisses(t *testing.T) {
	const rewrites = 3 * maxNearMisses
	fenced := func(i int) string {
		return fmt.Sprintf(`{"Statement":[{"Effect":"Allow","Action":"s3:*","Resource":"*"},`+
			`{"Effect":"Deny","Action":"s3:*","Resource":"arn:aws:s3:::b%d"}]}`, i)
	}
	s := newStory()
	s.create(0, web)
	for i := 1; i <= rewrites; i++ {
		s.put(i, web, inline, fenced(i))
	}
	if back := s.holdings(web).Own()[0].Widened(); back != nil {
		t.Fatalf("every text has a Deny of its own, and the loss ends at second %d", secondOf(back.Time()))
	}
	mended := s.put(rewrites+1, web, inline, allowing("s3:*"))
	for _, r := range s.holdings(web).Own()[:rewrites-1] {
		if back := r.Widened(); back == nil || back.Fact != mended {
			t.Fatalf("the loss at second %d does not end with the text that has no Deny", secondOf(r.Time()))
		}
	}
}
