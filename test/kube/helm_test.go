//go:build kube

package kube

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/kubeaudit"
	"holdfast/test/emulator/logfilter"
)

// The rules' windows are cut to seconds, and nothing else differs from the defaults.
const (
	rollout = 20 * time.Second
	windows = "rollout: 20s, settle: 2s, run_pause: 4s, silent_span: 30s, denial_onset: 30s"
)

// A scenario is one release, in the namespace of its own name. $N stands for that name in its commands.
type scenario struct {
	// install has the values of the first release, which comes before the later log opens. "none" is no release.
	install string
	change  string
	// cause has the words that must be in the finding of a breakage, and is empty for ordinary work.
	cause []string
}

const (
	release  = "helm upgrade --install $N testdata/controller -n $N --create-namespace "
	upgrade  = release + "--reuse-values "
	swapKind = "--set image=endpointslices --set 'rbac.reads={endpointslices}' "
	dropRule = "--set 'rbac.reads={nodes}' "
	newKind  = "--set image=endpoints-ingresses "
	pause    = "; sleep 4; "
	rollBack = pause + "helm rollback $N -n $N"
	remove   = "helm uninstall $N -n $N"
)

var ordinary = map[string]scenario{
	"install":            {install: "none", change: release},
	"same-again":         {change: upgrade},
	"new-build":          {change: upgrade + "--set build=2"},
	"kind-added":         {change: upgrade + newKind + "--set 'rbac.reads={endpoints,ingresses}'"},
	"kind-swapped":       {change: upgrade + swapKind},
	"kind-swapped-by-3":  {install: "--set replicas=3", change: upgrade + swapKind},
	"kind-swapped-cold":  {install: "--set strategy=Recreate", change: upgrade + swapKind},
	"unused-rule-gone":   {change: upgrade + "--set 'rbac.reads={endpoints}'"},
	"all-renamed":        {change: upgrade + "--set name=$N-2"},
	"rbac-renamed":       {change: upgrade + "--set rbac.suffix=-b"},
	"account-renamed":    {change: upgrade + "--set serviceAccount.name=other"},
	"hook-and-new-build": {install: "--set serviceAccount.hook=true", change: upgrade + "--set build=2"},
	"good-rolled-back":   {change: upgrade + swapKind + rollBack},
	"cut-rolled-back":    {change: upgrade + dropRule + "--set build=2" + rollBack},
	"lack-rolled-back":   {change: upgrade + newKind + rollBack},
	"lack-fixed-forward": {change: upgrade + newKind + pause + upgrade + "--set 'rbac.reads={endpoints,ingresses}'"},
	"uninstall":          {change: remove},
	"uninstall-own-sa":   {install: "--set serviceAccount.create=false,serviceAccount.name=default", change: remove},
	"reinstall":          {change: remove + pause + release},
	"namespace-deleted":  {change: "kubectl delete namespace $N --wait=false"},
}

var breakages = map[string]scenario{
	"rule-dropped": {change: upgrade + dropRule, cause: []string{"clusterrole/$N", "list endpoints", "Helm release $N"}},
	"verb-dropped": {
		change: upgrade + "--set 'rbac.leaseVerbs={get,create}'", cause: []string{"role/$N/$N", "update leases"},
	},
	"name-narrowed": {change: upgrade + "--set rbac.leaseName=old", cause: []string{"role/$N/$N", "get leases"}},
	"rbac-off":      {change: upgrade + "--set rbac.create=false", cause: []string{"delete of role", "get leases"}},
	"subject-moved": {
		change: upgrade + "--set rbac.subjectNamespace=default", cause: []string{"rolebinding/$N/$N", "get leases"},
	},
	"binding-deleted": {
		change: "kubectl delete clusterrolebinding $N", cause: []string{"kubectl", "delete of clusterrolebinding/$N"},
	},
	"binding-taken": {
		change: "helm install $N testdata/controller -n second --create-namespace --take-ownership --force-conflicts",
		cause:  []string{"clusterrolebinding/$N", "Two installs", "would break the other"},
	},
	"part-relabelled": {
		install: "--set rbac.aggregate=true", change: upgrade + "--set rbac.labelled=false",
		cause: []string{"clusterrole/$N", "aggregates"},
	},
	"kind-lacking": {change: upgrade + newKind, cause: []string{"list ingresses", "began after", "Helm release $N"}},
	"wrong-account": {
		change: upgrade + "--set serviceAccount.podsUse=default",
		cause:  []string{"serviceaccount/$N/default", "serviceAccountName"},
	},
	"wrong-from-start": {
		install: "none", change: release + "--set rbac.subjectNamespace=default",
		cause: []string{"names serviceaccount/default/$N", "Correct the namespace"},
	},
	"hook-remade": {install: "--set serviceAccount.hook=true", change: upgrade, cause: []string{"made it again", "401"}},
}

func TestReleasesOnARealCluster(t *testing.T) {
	c := startCluster(t)
	c.startControllers()
	node := c.startKubelet()
	all := maps.Clone(ordinary)
	maps.Copy(all, breakages)
	names := slices.Sorted(maps.Keys(all))
	run := func(name, block string) { c.shell(strings.ReplaceAll(block, "$N", name)) }

	for _, name := range names {
		if all[name].install != "none" {
			run(name, release+all[name].install)
		}
	}
	for _, name := range names {
		c.eventually(name+" works", func() bool { return all[name].install == "none" || node.works(name) })
	}
	installed := len(c.auditLog())
	time.Sleep(rollout + 10*round) // so that no change is part of the install's own rollout
	for _, name := range names {
		run(name, all[name].change)
	}
	time.Sleep(2 * rollout)

	whole := c.auditLog()
	late := c.scan(whole[installed:], windows).Findings
	t.Run("the whole log", func(t *testing.T) { judge(t, c.scan(whole, windows).Findings) })
	t.Run("a log that opens after the installs", func(t *testing.T) { judge(t, late) })
	t.Run("what the relay is given", func(t *testing.T) { judge(t, c.scan(relayed(t, whole), windows).Findings) })

	for _, name := range slices.Sorted(maps.Keys(breakages)) {
		if node.works(name) {
			t.Errorf("%s was never broken", name)
		}
		for _, f := range loudIn(late, name) {
			c.shell(f.Losses[0].Command)
		}
	}
	for name := range breakages {
		c.eventually(name+" works once it is mended", func() bool { return node.works(name) })
	}
}

// loudIn picks the findings above low on the service accounts of one namespace.
func loudIn(findings []finding.Finding, namespace string) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool {
		return f.Severity == finding.Low || f.Losses[0].Holder.Namespace() != namespace
	})
}

func judge(t *testing.T, findings []finding.Finding) {
	for _, f := range findings {
		if _, isBroken := breakages[f.Losses[0].Holder.Namespace()]; !isBroken && f.Severity != finding.Low {
			t.Errorf("ordinary work is %s: %s\n%s", f.Severity, f.Summary, f.Cause)
		}
	}
	for name, s := range breakages {
		loud := loudIn(findings, name)
		if len(loud) != 1 || loud[0].Status != finding.Open {
			t.Errorf("%s: want one open finding, and got %+v", name, loud)
			continue
		}
		words := loud[0].Summary + "\n" + loud[0].Cause + "\n" + loud[0].Fix
		t.Logf("%s: %s, %s, %s", name, loud[0].Kind, loud[0].Severity, loud[0].Confidence)
		for _, word := range s.cause {
			word = strings.ReplaceAll(word, "$N", name)
			if !strings.Contains(words, word) {
				t.Errorf("%s never says %q:\n%s", name, word, words)
			}
		}
	}
}

var allowedRead = regexp.MustCompile(`^[^{]*\{[^{]*"verb":"(get|list|watch)".*"code":200`)

// relayed keeps the lines that the subscription's pattern passes, and logs what that comes to.
func relayed(t *testing.T, log string) string {
	var passed strings.Builder
	lines, kept, events := map[string]int{}, map[string]int{}, map[string]map[string]bool{}
	for line := range strings.Lines(log) {
		sort := "other lines"
		if match := allowedRead.FindStringSubmatch(line); match != nil {
			sort = "allowed " + match[1] + "s"
		}
		lines[sort]++
		if !logfilter.Passes(t, kubeaudit.AuditFilter(), line) {
			continue
		}
		kept[sort]++
		passed.WriteString(line)
		for _, f := range must(kubeaudit.Log{}.Parse([]byte(line), time.Time{}))(t) {
			if events[string(f.Op)] == nil {
				events[string(f.Op)] = map[string]bool{}
			}
			events[string(f.Op)][f.ID] = true
		}
	}
	t.Logf("the pattern passes %v of %v", kept, lines)
	for _, op := range slices.Sorted(maps.Keys(events)) {
		t.Logf("the relay forwards %d facts of the sort %q", len(events[op]), op)
	}
	return passed.String()
}
