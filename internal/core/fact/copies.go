package fact

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"time"
)

const (
	// ClockSkew is how far a record's time may lie ahead of Holdfast's own clock and still be believed.
	ClockSkew = 15 * time.Minute
	// MaxZoneOffset is the most by which a local time that is read as UTC can be wrong.
	MaxZoneOffset = 14 * time.Hour
	// loggingDelay bounds the time from a Kubernetes request to its line reaching the log service.
	loggingDelay = 5 * time.Minute
)

// IsAhead reports whether the fact is dated later than it can have happened, by a clock that shows now.
func (f *Fact) IsAhead(now time.Time) bool { return f.Time.After(now.Add(ClockSkew)) }

// SameChange reports whether two facts with one event id are copies of one record.
//
// An id alone does not show that: a Kubernetes client may choose its own audit id, and logs are edited and redacted.
// Nor need copies be equal, since an export leaves things out. So two facts are copies unless they contradict each
// other in something that both of them say.
func SameChange(a, b *Fact) bool {
	return sameTarget(a, b) && sameTime(a, b) && sameCall(a, b) && sameContent(a, b) && sameObject(a, b)
}

// WithDistinctID returns a copy of the fact for when a different change has taken its id. The new id is the old one,
// a tilde and a digest of the change, so that every delivery of the same record gets the same one.
func (f *Fact) WithDistinctID() *Fact {
	change := *f
	change.Arrived, change.Origin = time.Time{}, ""
	sum := sha256.Sum256(encode(&change))

	renamed := *f
	renamed.ID = fmt.Sprintf("%s~%x", f.ID, sum[:6])
	return &renamed
}

// agree reports whether two texts are equal, or one of them is not known.
func agree[T ~string](a, b T) bool { return a == "" || b == "" || a == b }

func sameTarget(a, b *Fact) bool {
	samePlace := agree(a.Account, b.Account) &&
		agree(a.Cluster.Name, b.Cluster.Name) && agree(a.Cluster.Region, b.Cluster.Region)
	return samePlace && a.Event == b.Event && agree(a.Holder.Key(), b.Holder.Key()) && agree(a.Grant.Key(), b.Grant.Key())
}

// mayBeFromConsoleCSV reports whether a CloudTrail fact lacks its caller's ARN, as those from the console's CSV do.
// That export may also lack error codes and a time zone.
func (f *Fact) mayBeFromConsoleCSV() bool {
	return !f.IsKubernetes() && !strings.HasPrefix(f.Actor.Principal, "arn:")
}

// lacksBody reports whether a Kubernetes write is from a line that has no object, as when it was cut short.
func (f *Fact) lacksBody() bool {
	return f.Auth != nil && f.Auth.Unknown || f.RBAC != nil && f.RBAC.Unknown
}

func sameTime(a, b *Fact) bool {
	apart := a.Time.Sub(b.Time).Abs()
	switch {
	case apart < time.Second: // an export may drop the fraction
		return true
	case a.lacksBody() != b.lacksBody(): // a line that was cut short has only the time at which it was logged
		return apart <= loggingDelay
	case a.mayBeFromConsoleCSV() || b.mayBeFromConsoleCSV():
		const zoneStep = 15 * time.Minute
		return apart <= MaxZoneOffset && apart%zoneStep == 0
	default:
		return false
	}
}

func sameCall(a, b *Fact) bool {
	if a.mayBeFromConsoleCSV() || b.mayBeFromConsoleCSV() {
		return true
	}
	sameCaller := agree(a.Actor.Key(), b.Actor.Key()) && agree(a.Actor.Session, b.Actor.Session)
	return sameCaller && a.Op == b.Op && a.Default == b.Default
}

func sameContent(a, b *Fact) bool {
	sameTags := len(a.Tags) == 0 || len(b.Tags) == 0 || maps.Equal(a.Tags, b.Tags)
	sameNames := agree(a.Policy, b.Policy) && agree(a.Version, b.Version) && agree(a.Mode, b.Mode) &&
		agree(a.HolderID, b.HolderID)
	return sameTags && sameNames && sameDocument(a.Document, b.Document)
}

// sameDocument compares policy texts as JSON, since an export may indent them or sort their keys.
func sameDocument(a, b string) bool {
	if agree(a, b) {
		return true
	}
	var first, second any
	bothParse := json.Unmarshal([]byte(a), &first) == nil && json.Unmarshal([]byte(b), &second) == nil
	return bothParse && reflect.DeepEqual(first, second)
}

// sameObject compares what was written to a cluster.
func sameObject(a, b *Fact) bool {
	switch {
	case a.lacksBody() || b.lacksBody():
		return true
	case a.Auth != nil && b.Auth != nil:
		first, second := a.Auth.Mappings, b.Auth.Mappings
		return len(first)+len(second) == 0 || bytes.Equal(encode(first), encode(second))
	case a.RBAC != nil && b.RBAC != nil:
		return bytes.Equal(encode(a.RBAC), encode(b.RBAC))
	case a.Entry != nil && b.Entry != nil:
		return bytes.Equal(encode(a.Entry), encode(b.Entry))
	default:
		return true
	}
}

// encode gives part of a fact as it is stored, where a list that is empty and one that is missing are alike.
func encode(part any) []byte {
	text, _ := json.Marshal(part) // a fact holds nothing that can fail
	return text
}
