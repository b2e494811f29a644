package history

import (
	"fmt"
	"testing"

	"holdfast/internal/core/fact"
)

var prod = fact.Cluster{Region: "eu-west-1", Name: "prod"}

func arnOf(h fact.Holder) string { return "arn:aws:iam::" + account + ":" + string(h) }

func mappingsOf(holders ...fact.Holder) []fact.Mapping {
	var mappings []fact.Mapping
	for _, h := range holders {
		mappings = append(mappings, fact.Mapping{ARN: arnOf(h), Groups: []string{"viewers"}})
	}
	return mappings
}

func (s *story) writeAuth(second int, by string, auth fact.AuthMap) {
	s.add(second, fact.Fact{Op: fact.OpAuthWrite, Cluster: prod, Auth: &auth, Actor: fact.Actor{Principal: by}})
}

func (s *story) mapOnly(second int, holders ...fact.Holder) {
	s.writeAuth(second, "ci", fact.AuthMap{Mappings: mappingsOf(holders...)})
}

func (s *story) onEntry(second int, op fact.Op, h fact.Holder) {
	f := fact.Fact{Op: op, Cluster: prod, Holder: h, HolderARN: arnOf(h), Policy: "view"}
	f.Entry = &fact.Entry{Scope: fact.AccessScope{Type: "cluster"}}
	s.add(second, f)
}

func (s *story) onCluster(second int, op fact.Op, mode fact.AuthMode) {
	s.add(second, fact.Fact{Op: op, Cluster: prod, Mode: mode})
}

func (s *story) accesses() []*Access {
	return s.index().Accesses(fact.ClusterSubject(account, prod), nil)
}

// lockouts words each lockout as "HOLDER FORM FROM-TO".
func (s *story) lockouts() []string {
	var lines []string
	for _, access := range s.accesses() {
		for _, out := range access.Lockouts {
			lines = append(lines, fmt.Sprintf("%s %s %s", access.Holder, out.Form, span(&out.Loss)))
		}
	}
	return lines
}

func TestWhatFollowsAWorkingMapping(t *testing.T) {
	flawed := func(flaw fact.Flaw) []fact.IgnoredMapping {
		return []fact.IgnoredMapping{{Mapping: fact.Mapping{ARN: arnOf(web)}, Flaw: flaw, List: fact.MapRoles}}
	}
	for name, c := range map[string]struct {
		next fact.AuthMap
		want []string
	}{
		"it is kept":       {fact.AuthMap{Mappings: mappingsOf(ana, web)}, nil},
		"it is left out":   {fact.AuthMap{Mappings: mappingsOf(ana)}, []string{"role/web dropped 10-20"}},
		"it is not logged": {fact.AuthMap{Unknown: true}, nil},
		"it gets a path":   {fact.AuthMap{Mappings: mappingsOf(ana, "role/team/web")}, []string{"role/web path 10-20"}},
		"its item has a flaw": {
			fact.AuthMap{Mappings: mappingsOf(ana), Ignored: flawed(fact.FlawWrongType)}, []string{"role/web ignored 10-20"},
		},
		"a flawed copy is beside it": {
			fact.AuthMap{Mappings: mappingsOf(ana, web), Ignored: flawed(fact.FlawWrongList)}, nil,
		},
		"its list does not parse": {
			fact.AuthMap{Mappings: mappingsOf(ana), Ignored: flawed(fact.FlawSyntax), Broken: "mapRoles: line 2"},
			[]string{"role/web broken 10-20"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			s.mapOnly(0, web, ana)
			s.writeAuth(10, "ci", c.next)
			s.mapOnly(20, web, ana)
			expect(t, s.lockouts(), c.want...)
			for _, out := range s.accesses()[0].Lockouts {
				if !out.HadAccess || len(out.Mapping.Groups) == 0 {
					t.Errorf("the lockout does not show what the role had: %+v", out)
				}
			}
		})
	}
}

func TestAFlawedItemForANewPrincipalNamesItsFlaw(t *testing.T) {
	s := newStory()
	s.mapOnly(0)
	item := fact.IgnoredMapping{Mapping: mappingsOf(web)[0], Flaw: fact.FlawWrongList, List: fact.MapUsers}
	s.writeAuth(10, "ci", fact.AuthMap{Ignored: []fact.IgnoredMapping{item}})
	s.writeAuth(20, "ci", fact.AuthMap{Ignored: []fact.IgnoredMapping{item}})
	expect(t, s.lockouts(), "role/web ignored 10-")
	if out := s.accesses()[0].Lockouts[0]; out.HadAccess || out.Ignored.List != fact.MapUsers {
		t.Errorf("got %+v", out)
	}
}

func TestEntriesAndMappingsCountTogether(t *testing.T) {
	s := newStory()
	s.mapOnly(0, web, ana)
	s.onEntry(10, fact.OpCreateEntry, web)
	s.onCluster(20, fact.OpAuthMode, fact.ModeAPI)
	s.onEntry(30, fact.OpDeleteEntry, web)
	s.onEntry(30, fact.OpCreateEntry, web)
	s.create(40, web)
	s.onCluster(50, fact.OpDeleteCluster, "")
	expect(t, s.lockouts(), "role/web dropped 30-30", "role/web recreated 40-50", "user/ana dropped 20-50")
}

func TestAnEntryWithNoGroupsNeedsAPolicy(t *testing.T) {
	s := newStory()
	s.onEntry(0, fact.OpCreateEntry, web)
	s.onEntry(1, fact.OpAssociate, web)
	s.onEntry(10, fact.OpDisassociate, web)
	s.onEntry(20, fact.OpDeleteEntry, ana) // older than the log
	expect(t, s.lockouts(), "role/web dropped 10-", "user/ana dropped 20-")
	out := s.accesses()[0].Lockouts[0]
	expect(t, out.Policies, "view")
	if !out.HasEntry || !out.AuthUnknown || out.Scopes["view"].Type != "cluster" {
		t.Errorf("got %+v", out)
	}
}

func TestWhoAddedAMapping(t *testing.T) {
	for name, c := range map[string]struct {
		before fact.AuthMap
		by     string
		want   bool
	}{
		"another, over a known text":             {fact.AuthMap{}, "eks", true},
		"the remover":                            {fact.AuthMap{}, "ci", false},
		"anyone, over an unknown text":           {fact.AuthMap{Unknown: true}, "eks", false},
		"only others have written since created": {fact.AuthMap{Unknown: true, Created: true}, "eks", true},
	} {
		s := newStory()
		s.writeAuth(0, c.by, c.before)
		s.writeAuth(10, c.by, fact.AuthMap{Mappings: mappingsOf(web)})
		s.mapOnly(20)
		if got := s.accesses()[0].Lockouts[0].AddedByAnother(); got != c.want {
			t.Errorf("%s: AddedByAnother is %t", name, got)
		}
	}
}

func TestASuspectedLockoutEndsWithAccessOrWithTheCluster(t *testing.T) {
	s := newStory()
	s.add(0, fact.Fact{Op: fact.OpAuthRejected, Cluster: prod})
	s.writeAuth(100, "ci", fact.AuthMap{Mappings: mappingsOf(web), Created: true})
	s.onCluster(200, fact.OpDeleteCluster, "")
	refusals := []*fact.Fact{{Cluster: prod, HolderARN: arnOf(ana)}}
	var got []string
	for _, access := range s.index().Accesses(fact.ClusterSubject(account, prod), refusals) {
		got = append(got, span(&access.Suspect(access.Doubts[0], at(5)).Loss))
	}
	expect(t, got, "0-100", "0-200")
}

func TestOnlyTheRolesThatMatterAreRead(t *testing.T) {
	s := newStory()
	s.mapOnly(0, web, "role/stays")
	s.mapOnly(10, "role/stays")
	s.onEntry(20, fact.OpCreateEntry, ana)
	s.accesses()
	expect(t, s.read[1:], ana.Key(), web.Key())
}
