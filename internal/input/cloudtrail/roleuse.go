package cloudtrail

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// maxUsedResources is how many resources are kept for one call of one role, those last used. A bucket has millions of
// objects.
const maxUsedResources = 100

// RoleUse keeps the latest successful call of each kind that each role made. It is given nearly every record of a scan,
// so it allocates only for a kind that is new, and takes records whose strings are still in the reader's buffer. It is
// not safe for concurrent use.
type RoleUse map[callKind]map[string]*lastCall

// callKind has a role as its sessions' ARNs start. Its calls are told apart by the text that names their resource.
type callKind struct{ role, source, name string }

type lastCall struct {
	time     time.Time
	resource string
	byName   bool
	// These are overwritten in place.
	id, session, agent, region []byte
	byPod                      bool
}

func (c *lastCall) compare(other *lastCall) int {
	return cmp.Or(c.time.Compare(other.time), slices.Compare(c.id, other.id))
}

// Add notes a record, if it is of a role's call that succeeded.
func (u RoleUse) Add(r *Record, when time.Time) {
	role, session := r.UserIdentity.roleAndSession()
	if role == "" || r.ErrorCode != "" {
		return
	}
	calls := u[callKind{role, r.EventSource, r.EventName}]
	if calls == nil {
		calls = map[string]*lastCall{}
		u[callKind{strings.Clone(role), strings.Clone(r.EventSource), strings.Clone(r.EventName)}] = calls
	}
	naming := r.resourceText()
	last := calls[string(naming)]
	switch {
	case last == nil:
		if len(calls) >= 2*maxUsedResources {
			keepLatest(calls)
		}
		last = &lastCall{}
		resource, byName := r.usedResource(serviceOfAction(r.action()))
		last.resource, last.byName = strings.Clone(resource), byName
		calls[string(naming)] = last
	case when.Before(last.time), when.Equal(last.time) && r.EventID <= string(last.id):
		return
	}
	last.time, last.id = when, append(last.id[:0], r.EventID...)
	last.byPod = r.UserIdentity.isPods(session)
	last.session, last.region = append(last.session[:0], session...), append(last.region[:0], r.AWSRegion...)
	last.agent = append(append(append(last.agent[:0], r.UserAgent...), ' '), r.UserIdentity.InvokedBy...)
}

// isPods reports whether a session is a pod's: IRSA's is from a cluster's provider, and Pod Identity names its own.
func (who *Identity) isPods(session string) bool {
	provider := who.SessionContext.WebIDFederationData.FederatedProvider
	return strings.HasPrefix(session, "eks-") || strings.Contains(provider, "oidc.eks.")
}

// roleAndSession splits the ARN of a role's session. The role is empty for any other caller.
func (who *Identity) roleAndSession() (role, session string) {
	if !strings.Contains(who.ARN, ":assumed-role/") {
		return "", ""
	}
	end := strings.LastIndexByte(who.ARN, '/')
	return who.ARN[:end], who.ARN[end+1:]
}

// resourceText is the part of a record that usedResource goes by, unparsed.
func (r *Record) resourceText() []byte {
	if len(r.Resources) > len("null") {
		return r.Resources
	}
	for _, way := range namedBy[serviceOf(r.EventSource)] {
		if name := gjson.GetBytes(r.RequestParameters, way.parameter); name.Exists() {
			return r.RequestParameters[name.Index : name.Index+len(name.Raw)]
		}
	}
	return nil
}

func keepLatest(calls map[string]*lastCall) {
	if len(calls) <= maxUsedResources {
		return
	}
	byTime := slices.SortedFunc(maps.Values(calls), (*lastCall).compare)
	oldestKept := byTime[len(byTime)-maxUsedResources]
	maps.DeleteFunc(calls, func(_ string, c *lastCall) bool { return c.compare(oldestKept) < 0 })
}

// Merge takes in what another has kept. The result does not depend on how the records were shared between the two.
func (u RoleUse) Merge(other RoleUse) {
	for kind, calls := range other {
		if u[kind] == nil {
			u[kind] = calls
			continue
		}
		for naming, call := range calls {
			if kept := u[kind][naming]; kept == nil || kept.compare(call) < 0 {
				u[kind][naming] = call
			}
		}
	}
}

// Facts gives one fact for each role, and each period in which it has a last use.
func (u RoleUse) Facts() []*fact.Fact {
	type page struct {
		role   string
		period time.Time
	}
	pages := map[page][]fact.Use{}
	for kind, calls := range u {
		keepLatest(calls)
		action := (&Record{EventSource: kind.source, EventName: kind.name}).action()
		if !needsPolicy(action) {
			continue
		}
		role := fact.PlainARN(kind.role + "/session")
		for _, call := range calls {
			key := page{role, fact.UsePeriod(call.time)}
			pages[key] = append(pages[key], fact.Use{
				Service: serviceOfAction(action), Action: action, Resource: call.resource, ByName: call.byName,
				Last: call.time.UTC(), EventID: string(call.id), Event: kind.name, Region: string(call.region), ByPod: call.byPod,
				Actor: fact.NewActor(role, string(call.session), string(call.agent)),
			})
		}
	}
	var facts []*fact.Fact
	for key, uses := range pages {
		slices.SortFunc(uses, fact.LatestUseFirst)
		arn, _ := fact.ParseARN(key.role)
		holder, _ := fact.HolderOfARN(key.role)
		facts = append(facts, &fact.Fact{
			ID: "uses of " + key.role, Time: uses[0].Last, Account: arn.Account, Op: fact.OpUsed, Holder: holder, Uses: uses,
		})
	}
	return facts
}

// action is the IAM action that the record's call needs.
func (r *Record) action() string {
	return policy.ActionOf(serviceOf(r.EventSource) + ":" + r.EventName)
}

func serviceOfAction(action string) string {
	service, _, _ := strings.Cut(action, ":")
	return service
}

// needsPolicy is false for the calls that succeed whatever the caller's policies say.
func needsPolicy(action string) bool {
	return serviceOfAction(action) != "signin" && action != "sts:GetCallerIdentity" && action != "sts:GetSessionToken"
}
