package compat

import (
	"fmt"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/store"
)

// upgrade is a table that was in use, under this release, with every fact that it has been given.
type upgrade struct {
	*installation
	facts []*fact.Fact
}

func eachTableInUse(t *testing.T, test func(*testing.T, *upgrade)) {
	t.Helper()
	for format := 2; format <= store.Format; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			dump := golden(t, fmt.Sprintf("table-format-%d-in-use.jsonl", format), newDumpInUse)
			test(t, &upgrade{installInUse().restore(t, dump), inUse()})
		})
	}
}

// goOn stores more facts, and works until some minutes after the dump.
func (u *upgrade) goOn(t *testing.T, minutes int, facts ...*fact.Fact) {
	t.Helper()
	for _, f := range facts {
		u.runUntil(t, f.Time)
		u.add(t, f)
	}
	u.facts = append(u.facts, facts...)
	u.runUntil(t, minute(lastMinute+minutes))
}

// stored returns the table's findings as they stand at a time, by kind. The story has at most one of each.
func (u *upgrade) stored(t *testing.T, now time.Time) map[finding.Kind]finding.Finding {
	t.Helper()
	all := map[finding.Kind]finding.Finding{}
	for _, status := range []finding.Status{finding.Open, finding.Resolved, finding.Withdrawn} {
		listed, err := u.Findings(t.Context(), status, 0)
		must(t, err)
		for _, f := range listed {
			record, err := u.Record(t.Context(), f.ID)
			must(t, err)
			if _, twice := all[f.Kind]; twice {
				t.Errorf("there is a second %s", f.Kind)
			}
			all[f.Kind] = record.At(&u.settings, now)
		}
	}
	return all
}

func (u *upgrade) wantWhatScanFinds(t *testing.T, minutes int) {
	t.Helper()
	now, want := minute(lastMinute+minutes), map[finding.Kind]finding.Finding{}
	scanned, _ := reconcile.All(fact.NewSet(u.facts...), &u.settings, now)
	for _, f := range scanned {
		want[f.Kind] = f
	}
	ignored := cmpopts.IgnoreFields(finding.Finding{}, "Revision")
	// A stored mend keeps the policy text that its release had worked out, until its holder is judged again.
	policyText := regexp.MustCompile(`--policy-document '[^']*'`)
	butPolicyText := cmp.Comparer(func(a, b string) bool {
		return policyText.ReplaceAllString(a, "") == policyText.ReplaceAllString(b, "")
	})
	if diff := cmp.Diff(want, u.stored(t, now), ignored, butPolicyText, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("findings (-scan +table):\n%s", diff)
	}
}

func TestATableInUseGoesOnWithoutAWord(t *testing.T) {
	eachTableInUse(t, func(t *testing.T, u *upgrade) {
		if before := u.stored(t, minute(lastMinute)); len(before) != 4 {
			t.Errorf("%d findings are read, want 4", len(before))
		}
		u.goOn(t, 5) // the denials' tasks
		u.wantWhatScanFinds(t, 5)
		for _, f := range u.facts {
			must(t, u.Schedule(t.Context(), store.Task{
				Kind: store.Evaluate, Due: minute(lastMinute + 6), Account: account, Subject: f.Subject(),
			}))
		}
		u.goOn(t, 10)
		u.wantWhatScanFinds(t, 10)
		u.wantAlerts(t)
	})
}

func TestEveryOpenFindingOfATableInUseResolves(t *testing.T) {
	binding := fact.RBAC{
		Resource: "rolebindings", Namespace: "shop", Name: "operator", Created: true,
		Role: "clusterrole/view", Subjects: []string{"system:serviceaccount:shop:operator"},
	}
	eachTableInUse(t, func(t *testing.T, u *upgrade) {
		u.goOn(t, 30, viewRole(lastMinute+3, flux, "pods"), viewRole(lastMinute+4, argo, "pods", "services"),
			at(lastMinute+10, "mend", "AttachRolePolicy", owner, fact.Fact{Op: fact.OpGrant, Holder: web, Grant: s3Policy}),
			version(lastMinute+15, orders, 21, "*"), rbacWrite(lastMinute+20, argo, binding))
		u.wantAlerts(t,
			"cross-stack-detach resolved, role/web S3 x1",
			"watched-loss resolved, role/watched orders x1",
			"silent-denial resolved, serviceaccount/shop/operator prod x0")
		u.goOn(t, 2*day)
		u.wantAlerts(t, "flap resolved, cluster/prod view x21")
		u.wantWhatScanFinds(t, 2*day)
	})
}

func TestAReaderInATableInUseIsFollowedAndThenReplaced(t *testing.T) {
	eachTableInUse(t, func(t *testing.T, u *upgrade) {
		var versions []*fact.Fact
		for turn := range 4 {
			versions = append(versions, version(lastMinute+5+turn, limit, turn+2, []string{"s3:*", "sqs:SendMessage"}[turn%2]))
		}
		u.goOn(t, 20, versions...)
		u.wantAlerts(t, "flap open, role/bounded boundary x4")

		readers, err := u.Readers(t.Context(), checkpoint.HistoryTopic(fact.RBACSubject(account, prod)), start, time.Time{})
		if err != nil || slices.ContainsFunc(readers, func(r store.Reader) bool { return r.To.IsZero() }) {
			t.Errorf("a service account still reads all of the cluster's RBAC: %+v, %v", readers, err)
		}
	})
}

func TestAnOpenFindingOfATableInUseOutlivesItsFacts(t *testing.T) {
	const later = 410 * day
	eachTableInUse(t, func(t *testing.T, u *upgrade) {
		u.goOn(t, 2*day)
		u.table.Expire(minute(lastMinute + later))
		u.alerts = nil
		u.goOn(t, later+10, version(lastMinute+later, orders, 21, "*"))
		u.wantAlerts(t, "watched-loss resolved, role/watched orders x1")
	})
}
