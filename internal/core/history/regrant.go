package history

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/access"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// A mend in a cluster edits nothing. It adds a binding, and a role if need be, under a name of its own. So it can break
// no other install that shares the object, and no controller puts it back.

// Mend gives the caller back all that some losses took, and allows whatever else was refused. The first loss is the
// refusals' cause. The mend is nil if there is no name to bind.
func (b *Bindings) Mend(losses []*Loss, refusals []*fact.Fact) *finding.Mend {
	mend := &finding.Mend{}
	var given []access.Binding
	for _, l := range losses {
		regrants, rules := b.regrantsOf(l)
		for _, regrant := range regrants {
			if !slices.ContainsFunc(mend.Regrants, func(m finding.Regrant) bool { return reflect.DeepEqual(m, regrant) }) {
				mend.Regrants = append(mend.Regrants, regrant)
			}
		}
		given = append(given, access.Binding{Namespace: NamespaceOf(l.Grant), Role: rules})
	}
	return completeMend(mend, given, refusals, b.boundBy(losses[0]))
}

// boundBy lists the subjects that a loss's binding had until then.
func (b *Bindings) boundBy(l *Loss) []string {
	_, binding := b.edge(l.Grant).At(l.Time(), l.Step)
	if binding.RBAC == nil {
		return nil
	}
	return binding.RBAC.Subjects
}

// regrantsOf says how to give back one loss, and which rules that is known to give. Those may be nil.
func (b *Bindings) regrantsOf(l *Loss) ([]finding.Regrant, *fact.RBAC) {
	if l.Step.Was.RBAC == nil {
		return nil, nil
	}
	var regrants []finding.Regrant
	namespace := NamespaceOf(l.Grant)
	had, has, isGone := b.rulesOf(l)
	if l.Through == "" && !isGone {
		regrants = append(regrants, finding.Regrant{Namespace: namespace, Role: l.Role()})
	}
	if had == nil || had == has {
		return regrants, had
	}
	if had.Partial {
		had = withSequels(had)
	}
	if lost := access.WithheldRules(had, cmp.Or(has, &fact.RBAC{})); len(lost) > 0 {
		regrants = append(regrants, finding.Regrant{Namespace: namespace, Rules: lost})
	}
	return regrants, had
}

// withSequels adds, to the rules that single calls have shown, the calls that go with those.
func withSequels(seen *fact.RBAC) *fact.RBAC {
	role := &fact.RBAC{}
	for _, call := range access.Withheld(seen, role) {
		for _, sequel := range call.Sequel() {
			if !access.RoleAllows(role, sequel) {
				role.Rules = append(role.Rules, sequel.Rule())
			}
		}
	}
	return role
}

// completeMend adds the refused calls that some bindings leave out, and says whom to bind. For a caller that is no
// service account, that is the name by which it had been bound, or else its own if that does not change with each
// session. The mend is nil if there is neither.
func completeMend(mend *finding.Mend, given []access.Binding, refusals []*fact.Fact, bound []string) *finding.Mend {
	last := refusals[len(refusals)-1]
	names := access.NamesOf(last.Holder, last.Client)
	for i := range given {
		given[i].Subjects = names
	}
	for _, f := range refusals {
		isGiven := access.DecideCall(slices.Values(given), names, *f.Call).Decision == access.Allowed
		if !isGiven && !slices.Contains(mend.Calls, *f.Call) {
			mend.Calls = append(mend.Calls, *f.Call)
		}
	}
	if last.Holder.Kind() == fact.ServiceAccount {
		return mend
	}
	isBound := func(name string) bool { return slices.Contains(bound, name) }
	switch at := slices.IndexFunc(names, isBound); {
	case at > 0:
		mend.Group = names[at]
	case names[0] == "" && len(names) > 1: // only a group was asked about
		mend.Group = names[1]
	case at == 0, names[0] != "" && !strings.Contains(names[0], ":assumed-role/"):
		mend.User = names[0]
	default:
		return nil
	}
	return mend
}

// MendOfMiss allows calls that were never allowed. Where the caller's own release wrote bindings that are off by a name
// or a namespace, it was plainly meant to have their roles, and gets all of them. Miss and release may be nil.
func (b *Bindings) MendOfMiss(miss *Miss, release *fact.Fact, refusals []*fact.Fact) *finding.Mend {
	if miss != nil && miss.Binding.Name == "" {
		return nil // a group or an access entry is amiss, and more RBAC would only hide that
	}
	mend, last := &finding.Mend{}, refusals[len(refusals)-1]
	var given []access.Binding
	switch {
	case miss == nil || release == nil || !isOneInstall(miss.Write, release):
	case miss.But == access.ButSubjectsNamespace, miss.But == access.ButSubjectsName:
		for _, namer := range b.namers(fact.Holder(miss.Wants[0]), last.Time) {
			meant := namer.Binding
			if isOneInstall(namer.Write, release) {
				mend.Regrants = append(mend.Regrants, finding.Regrant{Namespace: meant.Namespace, Role: meant.RoleName})
				given = append(given, meant)
			}
		}
	case miss.But == access.ButBindingsNamespace && miss.Binding.Role != nil:
		home := last.Holder.Namespace()
		if last.Call.Namespace == home {
			mend.Regrants = []finding.Regrant{{Namespace: home, Rules: miss.Binding.Role.Rules}}
			given = []access.Binding{{Namespace: home, Role: miss.Binding.Role}}
		}
	}
	return completeMend(mend, given, refusals, nil)
}

// isOneInstall reports whether two writes are of one release or, with no release named, were made together.
func isOneInstall(a, b *fact.Fact) bool {
	if a.App != nil || b.App != nil {
		return reflect.DeepEqual(a.App, b.App)
	}
	return a.Actor.Same(b.Actor) && a.Time.Sub(b.Time).Abs() <= time.Minute
}
