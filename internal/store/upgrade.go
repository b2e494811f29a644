package store

import (
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// This file is all that Holdfast knows of earlier table formats. Each item is brought up to date as it is read, and is
// stored in the present format when it is next written. A field that was only added needs nothing here, since its zero
// value means "not known".
//
// What each format had, and what happens to it:
//
//   - 1, 2: A ~state in another layout. Its facts, findings and timer are kept. The subject is judged once on its
//     whole history, and the first snapshot asks that of every holder.
//   - 1, 2: No journals of roles and bindings. Until a cluster's RBAC has been judged again, a write that goes on
//     with a fight may wait for the daily judgement.
//   - Any: No readers#references#... or news#inferred#... A loss names a workload under used by once that workload
//     has been judged again, at its next change. changes leaves out what only a snapshot saw before the upgrade,
//     unless it is given the holder.
//   - 1: Work under due, with a sort key that starts with a time. It is done, as one more lane.
//   - 1: ~used-by#SUBJECT items in a subject's partition. When the subject is next judged, so are those readers, and
//     the items are deleted.
//   - 1: Verdicts with a cause, a fix and a command, and no data. They show that text until they are judged again.
//   - 1: A denial under its event's name; an aws-auth with an error. The denial gets IAM's name for the action. The
//     mappings that the error lost are set apart.
//   - 1: A finding for each holder that one change hurt. They keep their ids, and are not joined.
//   - 1: A dismissed finding that had taken in later losses. Those losses become a new finding, and alert.
//   - 1: An open finding whose evidence has expired. It stays open until its edge is back or its holder is gone.

// upgrader is an item that earlier formats stored differently. Decode calls it on every one that it reads.
type upgrader interface{ upgrade() }

func (it *factItem) upgrade()    { upgradeFact(it.Fact, it.Format) }
func (it *subjectItem) upgrade() { upgradeFact(it.Fact, it.Format) }

// An earlier release recorded other reads than this one's rules make, so its holders would miss some changes.
func (it *progressItem) upgrade() { it.Rejudge = it.Rejudge || it.Format < Format }

// upgradeFact changes a fact, which may be nil, in place.
func upgradeFact(f *fact.Fact, format int) {
	if f == nil {
		return
	}
	if f.Denial != nil && format < 3 { // an event's name stood in where the message gave no action
		f.Denial.Action = policy.ActionOf(f.Denial.Action)
	}
	if f.Auth != nil { // in any format, since a member's relay may be older than the table
		upgradeAuth(f.Auth)
	}
}

// upgradeAuth sorts out an aws-auth from format 1, which set Broken for any error, and left in Mappings all the ARNs
// that the text named. Where the error was in one item, the fact does not say which, so all of them count.
func upgradeAuth(auth *fact.AuthMap) {
	if auth.Broken == "" || len(auth.Ignored) > 0 {
		return
	}
	const inOneItem = "an item of "
	namesOneItem := strings.Contains(auth.Broken, "unmarshal errors") && !strings.Contains(auth.Broken, "into []map")
	if namesOneItem && !strings.HasPrefix(auth.Broken, inOneItem) {
		auth.Broken = inOneItem + auth.Broken // so that it no longer starts with the name of a list that does not parse
	}
	var used []fact.Mapping
	for _, m := range auth.Mappings {
		holder, _ := fact.HolderOfARN(m.ARN)
		if auth.Breaks(holder) {
			lost := fact.IgnoredMapping{Mapping: m, Flaw: fact.FlawSyntax, List: fact.ListOf(holder)}
			auth.Ignored = append(auth.Ignored, lost)
		} else {
			used = append(used, m)
		}
	}
	auth.Mappings = used
}

// storedCheckpoint is a checkpoint in any format.
type storedCheckpoint struct {
	checkpoint.Checkpoint
	// Up to format 2, these held a part of Facts, and Reads.
	Borrowed  []*fact.Fact   `json:"borrowed"`
	Uses      []fact.Subject `json:"uses"`
	UsesUntil time.Time      `json:"uses_until"`
}

// upgraded takes away an earlier checkpoint's digest, so that its subject is judged once on its whole history. The
// facts that it holds are part of that, and may be the only copies left.
func (stored storedCheckpoint) upgraded(format int) checkpoint.Checkpoint {
	c := stored.Checkpoint
	if format == Format {
		return c
	}
	c.Digest, c.Facts = "", fact.Merge(c.Facts, stored.Borrowed)
	for _, f := range slices.Concat(c.Facts, c.Denials) {
		upgradeFact(f, format)
	}
	if format == 1 { // its Uses are not listed under their topics
		return c
	}
	for _, used := range stored.Uses {
		c.Reads = append(c.Reads, checkpoint.Read{Topic: checkpoint.HistoryTopic(used), To: stored.UsesUntil})
	}
	return c
}

// usedByKey starts the sort key under which format 1 listed a reader, in the partition of the subject that it had read.
const usedByKey = "~used-by"

// usedBy is such an item's content.
type usedBy struct {
	UsedBy fact.Subject `json:"used_by,omitzero"`
}

// retireUsedBy has the readers that format 1 listed under a subject judged, which lists each under its topics.
func (c *Commit) retireUsedBy(subject *Partition) {
	for _, reader := range subject.usedBy {
		c.Schedule(Task{Kind: Evaluate, Due: c.now, Account: reader.Account, Subject: reader})
		c.add(phaseCleanUp, Write{Key: Key{subject.Subject.String(), join(usedByKey, reader.String())}, Delete: true})
	}
}

// storedVerdict is a verdict in any format.
type storedVerdict struct {
	finding.Verdict
	// Format 1 stored these in place of Basis and Mend. Format 2 kept them for as long as the verdict was not judged
	// again.
	Cause   string `json:"cause"`
	Fix     string `json:"fix"`
	Command string `json:"command"`
}

func (stored storedVerdict) upgraded() finding.Verdict {
	v := stored.Verdict
	if v.Basis == nil && stored.Cause != "" {
		v.Basis = &finding.Basis{Cause: finding.AsProse(stored.Cause), Fix: finding.AsProse(stored.Fix)}
	}
	if v.Mend == nil && stored.Command != "" {
		v.Mend = &finding.Mend{Command: stored.Command}
	}
	return v
}

// Format 1 kept every account's tasks under the bare word due, with sort keys that start with a time. Those sort before
// lanePrefix, and are worked through as one more lane, which has no prefix.

func (k Key) hasNoLane() bool { return !strings.HasPrefix(k.SK, lanePrefix) }

// endOfNoLane sorts after those tasks.
const endOfNoLane = lanePrefix
