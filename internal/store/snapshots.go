package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// Only the snapshot function may write under this prefix, so restore can trust what it reads here.
func snapshotKey(account string) string { return Snapshots.key(account) }

func versionsKey(s fact.Subject) string { return Snapshots.key(s.Account, string(s.Kind), s.Name) }

// Progress is how an account's snapshots are going.
type Progress struct {
	// Enrolled is when the account was first asked for a snapshot.
	Enrolled time.Time `json:"enrolled,omitzero"`
	// Previous is when the last whole snapshot started, and Finished when it ended.
	Previous time.Time `json:"previous,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	Error    string    `json:"error,omitempty"`
	// Rejudge asks the next whole snapshot to have every holder in the account judged once.
	Rejudge bool `json:"rejudge,omitempty"`
	// Partial is the snapshot that is under way, if one had to stop.
	Partial *Partial `json:"-"`
}

// Partial is where a snapshot stopped.
type Partial struct {
	Started time.Time `json:"started"`
	// Advanced is when a step last succeeded. Throttled says that AWS's limits, and no fault, stopped the next one.
	Advanced  time.Time `json:"advanced,omitzero"`
	Throttled bool      `json:"throttled,omitempty"`
	// Marker asks IAM for the next page. Listed means that the last one has been read.
	Marker string `json:"marker,omitempty"`
	Listed bool   `json:"listed,omitempty"`
	// Seen holds the subjects found so far, and Pending the AWS-managed policies whose text is still to read.
	Seen    map[string]bool `json:"seen"`
	Pending []fact.Grant    `json:"pending,omitempty"`
	// Rejudged is the last holder, in order of name, that has been scheduled because of Progress.Rejudge.
	Rejudged string `json:"rejudged,omitempty"`
}

type progressItem struct {
	header
	Progress
	Data []byte `json:"data,omitempty"`
}

// runItem records one whole snapshot.
type runItem struct {
	header
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
}

// Progress reads how an account's snapshots are going.
func (s *Store) Progress(ctx context.Context, account string) (Progress, error) {
	it, _, err := get[progressItem](ctx, s, Key{snapshotKey(account), "progress"})
	if err == nil && it.Data != nil {
		err = unpack([][]byte{it.Data}, &it.Partial)
	}
	return it.Progress, err
}

// Enroll notes when an account was first asked for a snapshot, unless it has progress already.
func (s *Store) Enroll(ctx context.Context, account string, now time.Time) error {
	it := &progressItem{header: at(snapshotKey(account), "progress"), Progress: Progress{Enrolled: now}}
	err := s.writeEach(ctx, put(it).when(Condition{Absent: true}))
	if errors.Is(err, ErrConflict) {
		return nil
	}
	return err
}

// SaveProgress writes an account's progress. With no Partial and no Error, it records a whole snapshot too.
func (s *Store) SaveProgress(ctx context.Context, account string, p Progress) error {
	it := &progressItem{header: at(snapshotKey(account), "progress"), Progress: p}
	writes := []Write{}
	if p.Partial != nil {
		it.Data = slices.Concat(pack(p.Partial)...)
	} else if p.Error == "" && !p.Finished.IsZero() {
		expires := p.Finished.Add(s.settings.Retention.History.D())
		head := at(snapshotKey(account), join("run", stamp(p.Finished))).until(expires)
		writes = append(writes, put(&runItem{head, p.Previous, p.Finished}))
	}
	return s.table.Write(ctx, append(writes, put(it)))
}

// Sighting is what the last snapshot saw of a subject, in short.
type Sighting struct {
	Subject fact.Subject `json:"subject"`
	Holder  fact.Holder  `json:"holder,omitempty"`
	Sum     string       `json:"sum"`
	Version string       `json:"version,omitempty"`
	Taken   time.Time    `json:"taken"`
}

type sightingItem struct {
	header
	Sighting
}

func sightingKey(s fact.Subject) Key {
	return Key{snapshotKey(s.Account), join("sighting", string(s.Kind), s.Name)}
}

// Sightings reads the sighting of every subject that an account's snapshots have seen and not seen go.
func (s *Store) Sightings(ctx context.Context, account string) (map[fact.Subject]Sighting, error) {
	all := Query{PK: snapshotKey(account), From: "sighting#", To: "sighting#" + last}
	items, err := query[sightingItem](ctx, s, all)
	sightings := make(map[fact.Subject]Sighting, len(items))
	for _, it := range items {
		sightings[it.Subject] = it.Sighting
	}
	return sightings, err
}

// AddObservation gives the detectors what a snapshot saw.
func (s *Store) AddObservation(ctx context.Context, f *fact.Fact) error {
	writes := s.factWrites(f)[:1+len(f.Journals())] // its home and its journals, and no list of changes
	writes[0] = writes[0].when(Condition{})
	return s.writeEach(ctx, append(writes, s.taskOf(f).put())...)
}

// AddVersion records that a subject differs from its last snapshot; an empty sum means that it is gone. The earlier
// version stays, and only now starts to age. The sighting goes last, so an interrupted write is made again.
func (s *Store) AddVersion(ctx context.Context, f *fact.Fact, previous, next Sighting) error {
	expires := f.Arrived.Add(s.settings.Retention.History.D())
	version := at(versionsKey(next.Subject), stamp(next.Taken))
	sighting := put(&sightingItem{header{Key: sightingKey(next.Subject), Format: Format}, next})
	if next.Sum == "" {
		version, sighting = version.until(expires), Write{Key: sighting.Key, Delete: true}
	}
	writes := []Write{put(&factItem{version, f})}
	if !previous.Taken.IsZero() && stamp(previous.Taken) != version.SK {
		old, found, err := get[factItem](ctx, s, Key{version.PK, stamp(previous.Taken)})
		if err != nil {
			return err
		}
		if found {
			old.header = old.until(expires)
			writes = append(writes, put(old))
		}
	}
	return s.writeEach(ctx, append(writes, sighting)...)
}

// writeEach writes in order with no transaction, at half the price.
func (s *Store) writeEach(ctx context.Context, writes ...Write) error {
	for _, w := range writes {
		if err := s.table.Write(ctx, []Write{w}); err != nil {
			return err
		}
	}
	return nil
}

// SnapshotBefore returns a subject as the last whole snapshot that finished before a time saw it, or nil.
func (s *Store) SnapshotBefore(ctx context.Context, subject fact.Subject, t time.Time) (*fact.Fact, error) {
	before := join("run", stamp(t.Add(-time.Millisecond)))
	lastRun := Query{PK: snapshotKey(subject.Account), From: "run#", To: before, Backward: true, Limit: 1}
	runs, err := query[runItem](ctx, s, lastRun)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	finished := strings.TrimPrefix(runs[0].SK, "run#")
	versions, err := s.facts(ctx, Query{PK: versionsKey(subject), To: finished, Backward: true, Limit: 1})
	if err != nil || len(versions) == 0 {
		return nil, err
	}
	if gone := versions[0].Observed == nil && versions[0].Document == ""; gone {
		return nil, nil
	}
	return versions[0], nil
}
