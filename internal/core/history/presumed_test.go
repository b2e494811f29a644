package history

import (
	"testing"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const day = 24 * 60 * 60

// versionAt is a version that allows one action. It has no date if the second is 0.
func versionAt(second int, id, action string) fact.PolicyVersion {
	v := fact.PolicyVersion{ID: id, Document: allowing(action)}
	if second != 0 {
		v.Created = at(second)
	}
	return v
}

// readIAM observes, at second 1000, that web has the policy, whose default version is the first one given.
func (s *story) readIAM(only bool, current fact.PolicyVersion, others ...fact.PolicyVersion) {
	holder := &fact.Observation{ID: "id-0", Edges: []fact.ObservedEdge{{Grant: ours}}}
	s.add(1000, fact.Fact{Op: fact.OpObserve, Holder: web, Observed: holder, Recall: &fact.Recall{Only: only}})
	s.add(1000, fact.Fact{
		Op: fact.OpObservePolicy, Grant: ours, Version: current.ID, Document: current.Document,
		Recall: &fact.Recall{Created: current.Created, Versions: others, Only: only},
	})
}

func TestALaterSnapshotFillsInAPolicysPast(t *testing.T) {
	v1, v2, v3 := versionAt(-30*day, "v1", "s3:*"), versionAt(100, "v2", "sqs:*"), versionAt(200, "v3", "sns:*")
	rollBack := func(s *story, id string) { s.add(300, fact.Fact{Op: fact.OpDefaultVersion, Grant: ours, Version: id}) }
	for name, c := range map[string]struct {
		log      func(*story)
		versions []fact.PolicyVersion
		want     []string
	}{
		"a write in the log": {
			func(s *story) { s.version(100, ours, "v2", v2.Document) },
			[]fact.PolicyVersion{v2, v1}, []string{"app 100- through app"},
		},
		"with no dates": {
			func(s *story) { s.version(100, ours, "v2", v2.Document) },
			[]fact.PolicyVersion{versionAt(0, "v2", "sqs:*"), versionAt(0, "v1", "s3:*")}, []string{"app 100- through app"},
		},
		"whose record lacks the version's id": {
			func(s *story) { s.version(100, ours, "", v2.Document) },
			[]fact.PolicyVersion{v2, v1}, []string{"app 100- through app"},
		},
		"whose record lacks the text": {
			func(s *story) { s.version(100, ours, "v2", "") },
			[]fact.PolicyVersion{v2, v1}, []string{"app 100- through app"},
		},
		"over a version that has been deleted": {
			func(s *story) { s.version(200, ours, "v3", v3.Document) },
			[]fact.PolicyVersion{v3, v1}, []string{"app 200- through app blind"},
		},
		"after one that is older than the log": {
			func(s *story) { s.version(200, ours, "v3", v3.Document) },
			[]fact.PolicyVersion{v3, v1, v2}, []string{"app 100- through app", "app 200- through app"},
		},
		"a rollback in the log": {
			func(s *story) { rollBack(s, "v1") },
			[]fact.PolicyVersion{v1, versionAt(-20*day, "v2", "sqs:*")}, []string{"app 300- through app"},
		},
		"a choice of the newest version, after one that is not known": {
			func(s *story) { rollBack(s, "v2") },
			[]fact.PolicyVersion{v2, v1}, []string{"app 300- through app blind"},
		},
		"a write before the log":    {func(*story) {}, []fact.PolicyVersion{v2, v1}, []string{"app 100- through app"}},
		"a write long before it":    {func(*story) {}, []fact.PolicyVersion{versionAt(-8*day, "v2", "sqs:*"), v1}, nil},
		"a rollback before the log": {func(*story) {}, []fact.PolicyVersion{v2, v1, v3}, nil},
		"an attachment that is made after the write": {
			func(s *story) {
				s.version(100, ours, "v2", v2.Document)
				s.grant(500, web, ours)
			},
			[]fact.PolicyVersion{v2, v1}, nil,
		},
	} {
		for _, only := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				s := newStory()
				c.log(s)
				s.readIAM(only, c.versions[0], c.versions[1:]...)
				expect(t, losses(s.holdings(web).Direct()), c.want...)
			})
		}
	}
}

func TestAPresumptionStopsAtTheHoldersCreationAndIsNeverWhatWasSeen(t *testing.T) {
	s := newStory()
	s.version(0, ours, "v1", allowing("s3:*"))
	s.version(100, ours, "v2", allowing("sqs:*"))
	s.version(300, ours, "v3", allowing("sns:*"))
	holder := &fact.Observation{Edges: []fact.ObservedEdge{{Grant: ours}}}
	s.add(1000, fact.Fact{Op: fact.OpObserve, Holder: web, Observed: holder, Recall: &fact.Recall{Created: at(200)}})

	direct := s.holdings(web).Direct()
	expect(t, losses(direct), "app 300- through app")
	if !direct[0].Presumed {
		t.Error("the loss is not marked as presumed")
	}
	if state, _ := s.timeline(web)[0].Edge(ours).At(at(500), nil); state != finding.Unknown {
		t.Errorf("At gives %s, and a restore would act on that", state)
	}
}

func TestASnapshotThatTheLogStopsShortOfContradictsNothing(t *testing.T) {
	s := newStory()
	s.create(0, web)
	s.grant(1, web, readOnly)
	s.version(2, ours, "v1", allowing("s3:*"))
	s.readIAM(true, versionAt(500, "v2", "sqs:*"))
	expect(t, losses(s.holdings(web).Losses()))
	expect(t, told(s.index().Inferred(fact.DocumentSubject(account, ours))))
}

func TestADenialDisprovesAPresumedPolicyThatAllowsIt(t *testing.T) {
	s := newStory()
	s.snapshot(1000, web, fact.ObservedEdge{Grant: inline, Document: allowing("s3:*")})
	for reason, want := range map[fact.Reason]access.Decision{fact.ReasonIdentity: access.NotAllowed, "": access.Allowed} {
		denial := &fact.Fact{Time: at(100), Denial: &fact.Denial{Action: "s3:GetObject", Reason: reason}}
		if got := s.holdings(web).Decide(denial, at(100), nil).Decision; got != want {
			t.Errorf("with the reason %q: %s, want %s", reason, got, want)
		}
	}
}

func TestOnlyASnapshotThatListsProfilesShowsOneToBeGone(t *testing.T) {
	profile := fact.InstanceProfile.Grant("web")
	s := newStory()
	s.grant(0, web, profile)
	s.snapshot(100, web)
	recall := &fact.Recall{Profiles: true}
	s.add(200, fact.Fact{Op: fact.OpObserve, Holder: web, Observed: &fact.Observation{}, Recall: recall})
	expect(t, told(s.timeline(web)[0].Edge(profile).Steps), "0 granted present", "200 removed absent?")
}
