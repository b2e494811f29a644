package notify

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
)

// Digest is the findings that a channel was spared, each in its newest state. A storm is a run of findings of one
// kind from one actor, and all but its first few go into digests.
type Digest struct{ Findings []store.Held }

// Likeness is what the findings of a Group have in common.
type Likeness struct {
	Severity finding.Severity
	Kind     finding.Kind
	Status   finding.Status
	Actor    string
}

// Group is the findings of a digest that differ only in where they are.
type Group struct {
	Likeness
	Holders  []string // one for each finding, sorted
	Accounts []string // each once, sorted
}

// Groups sums the digest up, the most severe first.
func (d Digest) Groups() []Group {
	byLikeness := map[Likeness]Group{}
	for _, held := range d.Findings {
		likeness := Likeness{held.Severity, held.Kind, held.State, held.Actor}
		group := byLikeness[likeness]
		byLikeness[likeness] = Group{likeness, append(group.Holders, held.Holder), append(group.Accounts, held.Where)}
	}
	groups := slices.SortedFunc(maps.Values(byLikeness), compareGroups)
	for i := range groups {
		slices.Sort(groups[i].Holders)
		slices.Sort(groups[i].Accounts)
		groups[i].Accounts = slices.Compact(groups[i].Accounts)
	}
	return groups
}

func compareGroups(a, b Group) int {
	return cmp.Or(
		cmp.Compare(b.Severity.Rank(), a.Severity.Rank()),
		cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Status, b.Status),
		cmp.Compare(a.Actor, b.Actor),
	)
}

// countInStorm adds a new finding to the storm of its kind and actor, and returns how many that storm has had.
func (n *Notifier) countInStorm(channel *store.Channel, alert *finding.Finding, now time.Time) int {
	maps.DeleteFunc(channel.Causes, func(_ string, storm store.Storm) bool { return now.After(storm.Until) })
	cause := string(alert.Kind) + " " + actorOf(alert)
	storm := channel.Causes[cause]
	storm.Count++
	storm.Until = now.Add(n.Routing.DigestWindow.D())
	channel.Causes[cause] = storm
	return storm.Count
}

// actorOf names who is behind a finding. The name has no account in it, so one role's name in many accounts is one
// actor.
func actorOf(alert *finding.Finding) string {
	const longest = 150
	if alert.Kind == finding.SilentDenial { // its actor is the one that was refused, and differs each time
		return "RBAC in " + alert.Cluster.Name
	}
	return finding.Clip(fact.Actor{Principal: alert.Actor, Tool: alert.Tool}.String(), longest)
}

// hold puts a thread's unsent alert in its channel's next digest, in place of any earlier revision.
func (n *Notifier) hold(ctx context.Context, now time.Time, thread store.Thread, channel store.Channel) error {
	alert := thread.Unsent
	held := &store.Held{
		ID: alert.ID, Kind: alert.Kind, State: alert.Status, Severity: alert.Severity,
		Where: alert.Where(), Actor: actorOf(alert),
	}
	if len(alert.Losses) > 0 {
		held.Holder = string(alert.Losses[0].Holder)
	}
	if !channel.DigestDue.After(now) {
		channel.DigestDue = now.Add(n.Routing.DigestWindow.D())
	}
	settle(&thread)
	return n.Store.SavePost(ctx, alert.ID, thread, channel, held, now)
}

// sendDigest shows all that is held for a task's route. It reports whether the task is finished. When a digest is
// given up its findings stay held.
func (n *Notifier) sendDigest(ctx context.Context, now time.Time, task store.Task) (bool, error) {
	held, err := n.Store.Held(ctx, task.Channel)
	if err != nil {
		return false, err
	}
	digester, takesDigests := n.Destination.(Digester)
	if len(held) == 0 || !takesDigests {
		return true, nil
	}
	show := func(ctx context.Context, to settings.Address) error {
		return digester.ShowDigest(ctx, to, Digest{Findings: held})
	}
	return n.showForTask(ctx, now, task, show, func() error { return n.Store.Release(ctx, task.Channel, held) })
}

// showForTask makes one attempt on a task's route, and records it if it succeeds. It reports whether the task is
// finished. The dead letter of one that is given up is a job with the task in it.
func (n *Notifier) showForTask(
	ctx context.Context, now time.Time, task store.Task,
	show func(context.Context, settings.Address) error, record func() error,
) (bool, error) {
	failure, err := n.attempt(ctx, now, task.Channel, func(ctx context.Context) error {
		return show(ctx, n.digestAddress(task.Channel))
	})
	switch {
	case err != nil:
		return false, err
	case failure == nil:
		return true, record()
	case isHopeless(failure, now.Sub(task.Since())):
		body, _ := json.Marshal(store.Job{Account: task.Account, Queued: now, Tasks: []store.Task{task}})
		return true, n.reject(ctx, string(body), failure.Reason)
	default:
		return false, nil
	}
}

// digestAddress is the address that a route stands for, or the default one if the settings have since dropped it.
func (n *Notifier) digestAddress(route string) settings.Address {
	secret, channel, _ := strings.Cut(route, " ")
	address := settings.Address{Secret: secret, Channel: channel}
	if n.Routing.LeadsTo(address) {
		return address
	}
	return settings.Address{Secret: n.Routing.Secret, Channel: n.Routing.Channel}
}
