package reconcile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Changes joins the holders' parts of each run's change, and words them. They are in order of time. Where every change
// was asked for, so were the losses that are in a finding. It sorts the result's parts in place.
func Changes(result detect.Result, every bool, s *settings.Settings) []finding.RunChange {
	j := newJoiner(result, s.Windows)
	var order []string
	byRun := map[string][]finding.HolderChange{}
	byFirstCall := func(a, b finding.HolderChange) int { return fact.Compare(a.Calls[0], b.Calls[0]) }
	slices.SortStableFunc(result.Changes, byFirstCall)
	for _, part := range result.Changes {
		part.Lost = j.complete(part, every)
		if len(part.Lost) == 0 && (!every || len(part.Gained) == 0) {
			continue
		}
		run := j.runOf(part)
		if byRun[run] == nil {
			order = append(order, run)
		}
		byRun[run] = append(byRun[run], part)
	}
	markSharedTexts(byRun)
	changes := make([]finding.RunChange, len(order))
	for i, run := range order {
		changes[i] = joinRun(run, byRun[run], s)
		delete(byRun, run) // so that a large scan does not hold every run's parts beside its words
	}
	return changes
}

// markSharedTexts finds the mends that write different texts to one policy. Each has only its own loss undone.
func markSharedTexts(byRun map[string][]finding.HolderChange) {
	type policy struct {
		account, arn string
		holder       fact.Holder
		grant        fact.Grant
	}
	writers := map[policy][]*finding.LostAccess{}
	for _, parts := range byRun {
		for _, part := range parts {
			for i, row := range part.Lost {
				if row.Mend != nil && row.Mend.Undo != nil && !row.Mend.Undo.BringsBack {
					written := policy{part.Account, row.Mend.Undo.ARN, row.Mend.Undo.Holder, row.Mend.Undo.Grant}
					writers[written] = append(writers[written], &part.Lost[i])
				}
			}
		}
	}
	for _, rows := range writers {
		differs := func(row *finding.LostAccess) bool { return row.Mend.Undo.Text != rows[0].Mend.Undo.Text }
		isShared := slices.ContainsFunc(rows, differs)
		for _, row := range rows {
			row.SharesText = isShared
		}
	}
}

// joiner has what one subject's result says of another's changes.
type joiner struct {
	windows settings.Windows
	// held has the calls on managed policies and groups whose holders are known. claimed has each verdict's first call,
	// alone and with its holder.
	held, claimed map[string]bool
	references    map[fact.Subject][]finding.Reference
	// latest has the last part of each caller whose calls are in no run, as those on a cluster's roles are not.
	latest map[fact.Actor]finding.HolderChange
}

func newJoiner(result detect.Result, w settings.Windows) *joiner {
	j := &joiner{
		windows: w, held: map[string]bool{}, claimed: map[string]bool{},
		references: map[fact.Subject][]finding.Reference{}, latest: map[fact.Actor]finding.HolderChange{},
	}
	for _, id := range result.Held {
		j.held[id] = true
	}
	for i := range result.Verdicts {
		v := &result.Verdicts[i]
		j.claimed[v.Event], j.claimed[v.Event+" "+v.Holder.Key()] = true, true
		if v.Basis != nil && v.Basis.Change != nil && v.Basis.Change.Start != nil {
			j.claimed[v.Basis.Change.Start.ID+" "+v.Basis.Change.Addon.Key()] = true
		}
	}
	for _, reference := range result.References {
		j.references[reference.To] = append(j.references[reference.To], reference)
	}
	return j
}

// complete adds to a part's losses what refers to their holders, and drops those that are told of elsewhere.
func (j *joiner) complete(part finding.HolderChange, every bool) []finding.LostAccess {
	var kept []finding.LostAccess
	call := part.Calls[0]
	for _, row := range part.Lost {
		if row.Basis != nil {
			at := slices.IndexFunc(part.Calls, func(f *fact.Fact) bool { return f.ID == row.Basis.Change.ID })
			call = part.Calls[max(0, at)]
		}
		if row.Holder == finding.AnyHolder && j.held[call.ID] {
			continue
		}
		// In a cluster, a loss can be claimed by whoever was refused for it.
		isClaimed := call.Cluster.Name != "" && j.claimed[call.ID+" "+row.Holder.Key()]
		if isClaimed || row.Deleted && j.claimed[call.ID] {
			row.State, row.Mend = finding.InFinding, nil
		}
		j.refer(&row.Access, part.Account, call)
		row.NamedBy = distinctNames(row.NamedBy)
		row.DroppedBy = distinctNames(row.DroppedBy)
		isWhollyRenamed := row.RenamedTo != "" && !row.IsReferredTo()
		if !isWhollyRenamed && (every || row.State == "") {
			kept = append(kept, row)
		}
	}
	return kept
}

// refer adds to the loss of some call what names its holder, if that is deleted.
func (j *joiner) refer(row *finding.Access, account string, call *fact.Fact) {
	for _, reference := range j.references[fact.HolderSubject(account, row.Holder)] {
		by, write := string(reference.By), reference.DroppedBy
		switch {
		case !row.Deleted:
		case write == nil:
			row.NamedBy = append(row.NamedBy, by)
		case row.RenamedTo != "" && write.Caller() == call.Caller() && write.Time.Sub(call.Time).Abs() <= j.windows.Gap.D():
			row.DroppedBy = append(row.DroppedBy, by)
		}
	}
}

// runOf names a part's run. A caller's writes to a cluster's roles are one run if they come with no long pause.
func (j *joiner) runOf(part finding.HolderChange) string {
	call := part.Calls[0]
	if call.Op == fact.OpRBAC {
		last, isKnown := j.latest[call.Actor]
		if isKnown && last.Account == part.Account && call.Time.Sub(last.Calls[0].Time) <= j.windows.RunPause.D() {
			part.Run = last.Run
		}
		j.latest[call.Actor] = part
	}
	// CloudFormation's one session can be deploying several stacks, and can pause for long within one.
	if len(part.Deploys) == 1 {
		return part.Account + " " + part.Deploys[0].ID
	}
	return part.Account + " " + part.Run
}

func joinRun(run string, parts []finding.HolderChange, s *settings.Settings) finding.RunChange {
	first := parts[0]
	id := sha256.Sum256([]byte(run))
	change := finding.RunChange{
		ID: hex.EncodeToString(id[:6]), Account: first.Account, AccountName: s.AccountName(first.Account),
		Time: first.Calls[0].Time, Actor: first.Actor.ARN(), Tool: first.Actor.Tool, Gained: []finding.Access{},
	}
	var lost []finding.LostAccess
	var deploys []finding.Deploy
	var stacks []string
	clusters := map[fact.Cluster]bool{}
	for _, part := range parts {
		change.Stack = cmp.Or(change.Stack, part.Stack)
		for _, deploy := range part.Deploys {
			stacks, change.Evidence = append(stacks, deploy.Stack), append(change.Evidence, deploy.Cite())
		}
		deploys = append(deploys, part.Deploys...)
		lost, change.Gained = append(lost, part.Lost...), append(change.Gained, part.Gained...)
		for _, call := range part.Calls {
			change.Evidence = append(change.Evidence, finding.Cite(call))
			if call.Cluster.Name != "" {
				change.Cluster, clusters[call.Cluster] = call.Cluster, true
			}
		}
	}
	if len(clusters) > 1 {
		change.Cluster = fact.Cluster{}
	}
	slices.Sort(stacks)
	change.Stack = cmp.Or(strings.Join(slices.Compact(stacks), " or "), change.Stack)
	change.Evidence, change.MoreEvidence = finding.Trim(change.Evidence, 0)
	slices.SortStableFunc(lost, func(a, b finding.LostAccess) int { return cmp.Compare(b.Harm(), a.Harm()) })
	advice.WordChange(&change, first.Actor, deploys, lost)
	return change
}

// unreadWrites counts the writes over a text that the log does not show.
func unreadWrites(result detect.Result) int { return len(distinctNames(result.Unread)) }

func distinctNames(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
