package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// shortened is a history with all but what stands left out, up to a time.
func shortened(facts []*fact.Fact, until time.Time, changes int) []*fact.Fact {
	kept := Standing(facts, Needs{Until: until, GoneSince: until, Changes: changes}, revisions(), new(settings.Default()))
	return slices.Concat(kept, fact.Between(facts, until.Add(time.Nanosecond), endOfTime))
}

// presentIn describes everything that is there after one subject's facts.
func presentIn(facts []*fact.Fact) []string {
	var all []string
	describe := func(name string, e *Edge) {
		if e.state == finding.Present {
			granter := "nobody"
			if e.granter != nil {
				granter = e.granter.ID
			}
			content := fmt.Sprint(e.content.Text, e.content.Policy, e.content.RBAC)
			all = append(all, fmt.Sprint(name, " ", e.Grant, " ", content, " by ", granter))
		}
	}
	describeLast := func(tl Timeline) {
		if life := tl.At(endOfTime); life != nil && life.Ended == nil && (life.Created != nil || len(life.Edges) > 0) {
			all = append(all, fmt.Sprint(life.Holder, life.Tags(endOfTime)))
			for _, e := range life.Edges {
				describe(string(life.Holder), e)
			}
		}
	}
	subject := facts[0].Subject()
	x := NewIndex(withHistory{revisions(), facts}, new(settings.Default()))
	switch subject.Kind {
	case fact.OfDocument:
		describe("", x.Document(subject))
	case fact.OfRBAC:
		for _, e := range x.objectsOf(subject).edges {
			describe("", e)
		}
	case fact.OfCluster:
		for _, access := range x.Accesses(subject, nil) {
			describe(access.ARN, access.edge)
		}
	default:
		describeLast(x.Timeline(subject))
	}
	slices.Sort(all)
	return all
}

func pick[T any](dice *rand.Rand, items ...T) T { return items[dice.IntN(len(items))] }

func randomText(dice *rand.Rand) string { return allowing(fmt.Sprint("s3:Get", dice.IntN(3))) }

func randomCallOnRole(dice *rand.Rand, earlier []*fact.Fact) fact.Fact {
	attachment, key := fact.Grant(fmt.Sprint(ours, dice.IntN(6))), fmt.Sprint("key-", dice.IntN(2))
	seen := &fact.Observation{Edges: []fact.ObservedEdge{{Grant: attachment}, {Grant: inline, Document: randomText(dice)}}}
	f := pick(dice,
		fact.Fact{Op: fact.OpGrant, Grant: attachment}, fact.Fact{Op: fact.OpRemove, Grant: attachment},
		fact.Fact{Op: fact.OpGrant, Grant: inline, Document: randomText(dice)}, fact.Fact{Op: fact.OpRemove, Grant: inline},
		fact.Fact{Op: fact.OpReject, Grant: attachment},
		fact.Fact{Op: pick(dice, fact.OpTag, fact.OpUntag), Tags: map[string]string{key: string(attachment)}})
	if len(earlier) == 0 || dice.IntN(20) == 0 { // the role is seen whole from the start
		f = pick(dice, fact.Fact{Op: fact.OpObserve, Observed: seen}, fact.Fact{Op: fact.OpObserve, Observed: seen},
			fact.Fact{Op: fact.OpCreate, Policy: string(limit)})
	}
	f.Holder = web
	return f
}

func randomCallOnPolicy(dice *rand.Rand, earlier []*fact.Fact) fact.Fact {
	n := len(earlier)
	f := fact.Fact{Op: fact.OpVersion, Version: fmt.Sprint("v", n), Default: dice.IntN(3) > 0, Document: randomText(dice)}
	if dice.IntN(2) == 0 {
		f = fact.Fact{Op: fact.OpDefaultVersion, Version: fmt.Sprint("v", dice.IntN(n+1))}
	}
	f.Grant = ours
	return f
}

const ecsService fact.Holder = fact.ECSService + "/prod/shop"

// revisions has the first six of a task definition's revisions. Every third has no task role.
func revisions() *fact.Set {
	set := fact.NewSet()
	for n := range 6 {
		set.Add(&fact.Fact{
			ID: fmt.Sprint("revision-", n), Time: at(-1), Account: account, Op: fact.OpRegister, Version: fmt.Sprint(n),
			Holder: fact.TaskDefinition + "/shop", Policy: []string{"", arnOf(web), arnOf("role/other")}[n%3],
			ExecutionRole: arnOf(web),
		})
	}
	return set
}

func randomCallOnService(dice *rand.Rand, _ []*fact.Fact) fact.Fact {
	return fact.Fact{Op: fact.OpSet, Holder: ecsService, Via: fmt.Sprint("shop:", dice.IntN(9))}
}

func randomCallOnAssociation(dice *rand.Rand, _ []*fact.Fact) fact.Fact {
	role := arnOf(fact.Holder(fmt.Sprint("role/", dice.IntN(3))))
	f := pick(dice, fact.Fact{Policy: role}, fact.Fact{Policy: arnOf(web), Via: role},
		fact.Fact{Policy: fact.SameRole}, fact.Fact{Policy: role, Via: fact.SameRole})
	f.Op, f.Holder, f.Grant = fact.OpGrant, "serviceaccount/shop/app", fact.PodIdentity.Grant("app")
	f.Cluster = fact.Cluster{Name: "prod"}
	return f
}

func randomCallOnRBAC(dice *rand.Rand, _ []*fact.Fact) fact.Fact {
	object := &fact.RBAC{Resource: "rolebindings", Namespace: pick(dice, "a", "b"), Name: pick(dice, "x", "y", "z", "")}
	object.Deleted = object.Name == "" || dice.IntN(3) == 0
	if !object.Deleted {
		object.Created, object.Subjects = dice.IntN(2) == 0, []string{pick(dice, "ana", "kim")}
	}
	return fact.Fact{Op: fact.OpRBAC, Cluster: fact.Cluster{Name: "prod"}, Grant: object.Grant(), RBAC: object}
}

func randomCallOnCluster(dice *rand.Rand, earlier []*fact.Fact) fact.Fact {
	holder := func() fact.Holder { return fact.Holder(fmt.Sprint("role/", dice.IntN(5))) }
	f := fact.Fact{Op: fact.OpAuthWrite, Auth: &fact.AuthMap{Mappings: mappingsOf(web, holder(), holder())}}
	if dice.IntN(3) == 0 {
		f = fact.Fact{Op: fact.OpCreateEntry, Holder: holder(), Entry: &fact.Entry{}, Policy: string(readOnly)}
		calls := slices.DeleteFunc(slices.Clone(earlier), func(other *fact.Fact) bool { return other.Holder != f.Holder })
		if len(calls) > 0 && calls[len(calls)-1].Op != fact.OpDeleteEntry {
			f.Op = pick(dice, fact.OpDeleteEntry, fact.OpAssociate)
		}
		f.HolderARN = arnOf(f.Holder)
	}
	f.Cluster = fact.Cluster{Name: "prod"}
	return f
}

func TestWhatStandsReplaysToTheSameAccess(t *testing.T) {
	for name, call := range map[string]func(*rand.Rand, []*fact.Fact) fact.Fact{
		"role": randomCallOnRole, "policy": randomCallOnPolicy, "RBAC": randomCallOnRBAC, "cluster": randomCallOnCluster,
		"ECS service": randomCallOnService, "association": randomCallOnAssociation,
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(60) {
				dice, s, second := rand.New(rand.NewPCG(seed, 0)), newStory(), 0
				var whole, short []*fact.Fact
				for n := range 120 {
					f := call(dice, whole)
					f.Actor = fact.Actor{Principal: "ci", Tool: pick(dice, fact.Terraform, fact.CLI)}
					second += pick(dice, 0, 5, 100, 100, 1000)
					added := []*fact.Fact{s.add(second, f)}
					whole, short = fact.Merge(whole, added), fact.Merge(short, added)
					if n%10 < 9 {
						continue
					}
					short = shortened(short, at(second-500), int(seed%3))
					if diff := cmp.Diff(presentIn(whole), presentIn(short)); diff != "" {
						t.Fatalf("seed %d, after %d calls (-whole +shortened):\n%s", seed, n+1, diff)
					}
				}
			}
		})
	}
}

func TestWhatStandsDoesNotGrowWithWhatHasComeAndGone(t *testing.T) {
	prod := fact.Cluster{Name: "prod"}
	node := func(i int) fact.Holder { return fact.Holder(fmt.Sprint("role/node-", i)) }
	for name, round := range map[string]func(i int) []fact.Fact{
		"policies that are lent": func(i int) []fact.Fact {
			lent := fact.Grant(fmt.Sprint(ours, i))
			return []fact.Fact{{Op: fact.OpGrant, Holder: web, Grant: lent}, {Op: fact.OpRemove, Holder: web, Grant: lent}}
		},
		"roles of one name": func(int) []fact.Fact {
			return []fact.Fact{{Op: fact.OpDelete, Holder: web}, {Op: fact.OpCreate, Holder: web}}
		},
		"versions": func(i int) []fact.Fact {
			text := allowing(fmt.Sprint("s3:Get", i))
			return []fact.Fact{
				{Op: fact.OpVersion, Grant: ours, Version: fmt.Sprint("v", i+1), Default: true, Document: text},
				{Op: fact.OpDeleteVersion, Grant: ours, Version: fmt.Sprint("v", i)},
			}
		},
		"namespaces": func(i int) []fact.Fact {
			binding := &fact.RBAC{Resource: "rolebindings", Namespace: fmt.Sprint("preview-", i), Name: "ci", Created: true}
			all := &fact.RBAC{Resource: "rolebindings", Namespace: binding.Namespace, Deleted: true}
			return []fact.Fact{
				{Op: fact.OpRBAC, Grant: binding.Grant(), RBAC: binding}, {Op: fact.OpRBAC, Grant: all.Grant(), RBAC: all},
			}
		},
		"node roles that overlap": func(i int) []fact.Fact {
			auth := &fact.AuthMap{Mappings: mappingsOf(ana, node(i), node(i+1))}
			return []fact.Fact{{Op: fact.OpAuthWrite, Cluster: prod, Auth: auth}}
		},
	} {
		keptAfter := func(rounds int) int {
			s := newStory()
			var facts []*fact.Fact
			for i := range rounds {
				for _, f := range round(i) {
					facts = append(facts, s.add(3600*len(facts), f))
				}
			}
			return len(shortened(facts, at(3600*len(facts)), 8))
		}
		if young, old := keptAfter(20), keptAfter(200); old != young {
			t.Errorf("%s: %d facts stand after 20 rounds, and %d after 200", name, young, old)
		}
	}
}
