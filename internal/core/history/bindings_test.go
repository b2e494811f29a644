package history

import (
	"testing"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const runner fact.Holder = "serviceaccount/ci/runner"

func (s *story) writeRBAC(second int, object fact.RBAC) *fact.Fact {
	return s.add(second, fact.Fact{Op: fact.OpRBAC, Cluster: prod, Grant: object.Grant(), RBAC: &object})
}

// viewRole writes the cluster role "view", which may get some pods, or all if none is named.
func (s *story) viewRole(second int, pods ...string) {
	rule := fact.Rule{Verbs: []string{"get"}, APIGroups: []string{""}, Resources: []string{"pods"}, ResourceNames: pods}
	s.writeRBAC(second, fact.RBAC{Resource: "clusterroles", Name: "view", Rules: []fact.Rule{rule}})
}

// bind binds the runner to "view" in a namespace.
func (s *story) bind(second int, namespace, name string, labels ...string) {
	s.writeRBAC(second, fact.RBAC{
		Resource: "rolebindings", Namespace: namespace, Name: name, Role: "clusterrole/view",
		Subjects: []string{"system:serviceaccount:ci:runner"}, Labels: labels, LabelsKnown: labels != nil,
	})
}

func (s *story) unbind(second int, namespace, name string) {
	s.writeRBAC(second, fact.RBAC{Resource: "rolebindings", Namespace: namespace, Name: name, Deleted: true})
}

func (s *story) deleteBindings(second int, namespace string, selection fact.Selection) *fact.Fact {
	return s.writeRBAC(second, fact.RBAC{
		Resource: "rolebindings", Namespace: namespace, Deleted: true, Selection: selection,
	})
}

func (s *story) bindings() *Bindings {
	return s.index().Bindings(fact.RBACSubject(account, prod), runner)
}

func getPodIn(namespace string) *fact.Fact {
	return &fact.Fact{Call: &fact.Call{Verb: "get", Resource: "pods", Namespace: namespace, Name: "a"}}
}

func TestABindingAllowsInItsOwnNamespaceWhileItLasts(t *testing.T) {
	s := newStory()
	s.viewRole(0)
	s.bind(10, "shop", "b")
	s.unbind(20, "shop", "b")
	s.bind(30, "shop", "b")
	s.viewRole(40)
	s.viewRole(50, "b")
	bindings := s.bindings()
	for second, want := range map[int]bool{9: false, 10: true, 20: false, 49: true, 50: false} {
		if got := bindings.Decide(getPodIn("shop"), at(second), nil); (got.Decision == access.Allowed) != want {
			t.Errorf("at %d: got %+v", second, got)
		}
	}
	if got := bindings.Decide(getPodIn("bank"), at(10), nil); got.Decision != access.NotAllowed {
		t.Errorf("in another namespace: got %+v", got)
	}
	expect(t, losses(bindings.LossesFor(nil)), "b 20-30", "b 50- through view")
}

func TestANarrowedRoleIsWidenedWhenItAllowsAsMuch(t *testing.T) {
	s := newStory()
	s.viewRole(0, "a")
	s.bind(1, "shop", "b")
	s.viewRole(10, "b")
	s.viewRole(20, "c")
	s.viewRole(30, "a", "c")
	s.viewRole(40)
	var got []string
	for _, r := range s.bindings().LossesFor(nil)[:2] {
		got = append(got, span(&Loss{Step: r.Step, Back: r.Widened()}))
	}
	expect(t, got, "10-30", "20-40")
}

func TestABindingThatWasNeverSeenCountsOnlyWhereThereAreRefusals(t *testing.T) {
	s := newStory()
	s.unbind(0, "shop", "old")
	s.unbind(1, "bank", "other")
	expect(t, losses(s.bindings().LossesFor(nil)))
	expect(t, losses(s.bindings().LossesFor([]*fact.Fact{getPodIn("shop")})), "old 0- blind")
}

func TestWhatADeleteCollectionSelects(t *testing.T) {
	for name, c := range map[string]struct {
		selection fact.Selection
		want      []string
	}{
		"all":          {fact.Selection{}, []string{"db 10-", "web 10-"}},
		"listed":       {fact.Selection{Names: []string{"db"}}, []string{"db 10-"}},
		"equal":        {fact.Selection{Labels: "app=web"}, []string{"web 10-"}},
		"not equal":    {fact.Selection{Labels: "tier!=1"}, []string{"db 10-"}},
		"in a set":     {fact.Selection{Labels: "app in (web, db),tier"}, []string{"web 10-"}},
		"not in a set": {fact.Selection{Labels: "app notin (web)"}, []string{"db 10-"}},
		"lacking":      {fact.Selection{Labels: "!tier"}, []string{"db 10-"}},
		"a number":     {fact.Selection{Labels: "tier>0,tier<2"}, []string{"web 10-"}},
		"none":         {fact.Selection{Labels: "app==cache"}, nil},
		"by field":     {fact.Selection{Fields: "metadata.name!=db"}, []string{"web 10-"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			s.viewRole(0)
			s.bind(1, "shop", "web", "app=web", "tier=1")
			s.bind(1, "shop", "db", "app=db")
			s.bind(1, "bank", "elsewhere", "app=web")
			s.deleteBindings(10, "shop", c.selection)
			expect(t, losses(s.bindings().LossesFor(nil)), c.want...)
		})
	}
}

func TestASelectorOverUnknownLabelsLeavesTheBindingInDoubt(t *testing.T) {
	s := newStory()
	s.bind(1, "shop", "stored-without-labels")
	s.deleteBindings(10, "shop", fact.Selection{Labels: "app=web"})
	s.deleteBindings(20, "shop", fact.Selection{Labels: "app=db"})
	all := s.bindings().LossesFor(nil)
	if len(all) != 1 || all[0].Step.After != finding.Unknown {
		t.Errorf("got %v", losses(all))
	}
}

func TestOnlyTheFirstDeleteOfAWholeCollectionCanTakeUnseenBindings(t *testing.T) {
	s := newStory()
	s.deleteBindings(10, "shop", fact.Selection{})
	s.deleteBindings(20, "shop", fact.Selection{})
	expect(t, losses(s.bindings().LossesFor([]*fact.Fact{getPodIn("shop")})), "* 10- blind")
}

func TestADeleteCollectionTakesARoleThatIsOlderThanTheLog(t *testing.T) {
	s := newStory()
	s.bind(1, "shop", "b")
	s.writeRBAC(10, fact.RBAC{Resource: "clusterroles", Deleted: true})
	expect(t, losses(s.bindings().LossesFor(nil)), "b 10- through view blind")
}

func TestDeletingItsOwnNamespaceTakesTheServiceAccountToo(t *testing.T) {
	s := newStory()
	for i, namespace := range []string{"ci", "shop"} {
		s.bind(i, namespace, "b")
		s.deleteBindings(10+i, namespace, fact.Selection{}).Actor.Principal = "system:kube-controller-manager"
	}
	all := s.bindings().LossesFor(nil)
	if len(all) != 2 || !all[0].WithHolder || all[1].WithHolder {
		t.Errorf("got %+v", all)
	}
}
