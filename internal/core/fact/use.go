package fact

import (
	"cmp"
	"slices"
	"time"
)

// Use is the latest time that a role is known to have made some call. The JSON tags are the stored format.
type Use struct {
	// Service is the prefix of the service's actions, such as sqs. Action is empty where only that is known, and both
	// are empty where it is known only that the role was used.
	Service string `json:"service,omitempty"`
	Action  string `json:"action,omitempty"`
	// Resource is empty where the source does not name one. ByName is as in a Denial.
	Resource string `json:"resource,omitempty"`
	ByName   bool   `json:"by_name,omitempty"`

	Last time.Time `json:"last"`
	// The rest are set where the source is the call's own record.
	EventID string `json:"event_id,omitempty"`
	Event   string `json:"event_name,omitempty"`
	Actor   Actor  `json:"actor,omitzero"`
	Region  string `json:"region,omitempty"`
	ByPod   bool   `json:"by_pod,omitempty"`
}

const (
	// InUse is how lately a call must have been made to count as one that is still needed.
	InUse = 7 * day
	// UseReach is how far back a use is looked for. It is also the length of a page of a role's uses.
	UseReach = 30 * day
)

// UsePeriod is the start of the page that holds the uses at a time.
func UsePeriod(t time.Time) time.Time { return t.UTC().Truncate(UseReach) }

func usePage(role Subject, t time.Time) Subject {
	return Subject{OfJournal, role.Account, "uses#" + role.Name + "#" + UsePeriod(t).Format(time.DateOnly)}
}

// UsesOf lists a role's uses in some period up to a time, the latest first. IAM's own data is recorded daily, so it
// reads a day further.
func UsesOf(source Source, role Subject, reach time.Duration, until time.Time) []Use {
	var uses []Use
	from := until.Add(-reach)
	for page := UsePeriod(from); !page.After(until.Add(day)); page = page.Add(UseReach) {
		for _, f := range source.History(usePage(role, page)) {
			uses = append(uses, f.Uses...)
		}
	}
	uses = slices.DeleteFunc(uses, func(u Use) bool { return u.Last.Before(from) || u.Last.After(until) })
	slices.SortFunc(uses, LatestUseFirst)
	return slices.Compact(uses)
}

// LatestUseFirst gives uses a fixed order.
func LatestUseFirst(a, b Use) int {
	return cmp.Or(b.Last.Compare(a.Last), cmp.Compare(b.Action, a.Action), cmp.Compare(a.Service, b.Service),
		cmp.Compare(a.Resource, b.Resource))
}

// Workload is something that runs as a role: a function, an ECS service, an instance profile, a service account or an
// add-on.
type Workload struct {
	Holder Holder `json:"holder"`
	// Account and Region are those of a function or an ECS service.
	Account string `json:"account,omitempty"`
	Region  string `json:"region,omitempty"`
	// LogGroups is where it logs, and is empty if that is not known.
	LogGroups []string `json:"log_groups,omitempty"`
}

// HasReleases reports whether the trail shows when the workload gets new code.
func (w Workload) HasReleases() bool { return w.Holder.IsResource() }

// Subject is the history of a function or an ECS service.
func (w Workload) Subject() Subject {
	return Resource{Holder: w.Holder, Region: w.Region, Account: w.Account}.Subject()
}

// Workloads is what runs as a role.
type Workloads struct {
	Some []Workload `json:"some,omitempty"`
	// Unchecked counts the others that were once given the role, and may have it still.
	Unchecked int `json:"unchecked,omitempty"`
}

// Names lists the holders, each once.
func (w Workloads) Names() []string {
	var names []string
	for _, workload := range w.Some {
		names = append(names, string(workload.Holder))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
