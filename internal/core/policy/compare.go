package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
)

// Same reports whether two documents are known and mean the same: order, Sids, spacing, the case of actions,
// and how permissions are split among statements do not count.
func Same(a, b *Document) bool { return a != nil && b != nil && (a == b || a.Digest() == b.Digest()) }

// Digest identifies the document's meaning. It is empty for text that is not known.
func (d *Document) Digest() string {
	if d == nil {
		return ""
	}
	return d.digest()
}

// hashMeaning hashes the permissions that no wider one in the document makes redundant.
func (d *Document) hashMeaning() string {
	permissions := d.permissions()
	all := newCoverage(permissions)
	var lines []string
	for _, p := range permissions {
		p = p.folded()
		if !all.hasWider(p) {
			lines = append(lines, p.line())
		}
	}
	sum := sha256.Sum256([]byte(strings.Join(sortedSet(lines), "\n")))
	return hex.EncodeToString(sum[:12])
}

// line writes the permission with each part behind its length, so that no two permissions give the same line.
func (p permission) line() string {
	var line []byte
	for _, part := range []string{p.effect, p.action, p.resource, p.principal, p.condition} {
		line = strconv.AppendInt(line, int64(len(part)), 10)
		line = append(line, ':')
		line = append(line, part...)
	}
	return string(line)
}

// Lost is what a new document no longer allows.
type Lost struct {
	Actions    []string
	Resources  []string
	Principals []string
}

// Any reports whether anything was lost.
func (l Lost) Any() bool { return len(l.Actions) > 0 }

// overPlainHTTP is the condition of a Deny that takes nothing, since every caller is assumed to use TLS.
const overPlainHTTP = `Bool aws:securetransport ["false"]`

// Compare lists what one known document allowed and the next is not certain to allow, new denials included.
func Compare(before, after *Document) Lost {
	if before == nil || after == nil || Same(before, after) {
		return Lost{}
	}
	var lost Lost
	for _, p := range lostPermissions(before, after) {
		if p.effect == effectDeny && p.condition == overPlainHTTP {
			continue
		}
		lost.Actions = append(lost.Actions, spell(p.action)...)
		lost.Resources = append(lost.Resources, spell(p.resource)...)
		lost.Principals = append(lost.Principals, spell(p.principal)...)
	}
	return Lost{sortedSet(lost.Actions), sortedSet(lost.Resources), sortedSet(lost.Principals)}
}

// lostPermissions lists the Allows that are gone and the Denies that are new.
func lostPermissions(before, after *Document) []permission {
	if before.hasPrincipals() {
		return slices.Concat(uncoveredAdmissions(effectAllow, before, after), uncoveredAdmissions(effectDeny, after, before))
	}
	old, current := before.permissions(), after.permissions()
	return slices.Concat(uncovered(effectAllow, old, current), uncovered(effectDeny, current, old))
}

// uncovered lists the permissions with one effect that none of some others covers.
func uncovered(effect string, permissions, others []permission) []permission {
	permissions = withEffect(effect, permissions)
	if len(permissions) == 0 {
		return nil
	}
	kept := newCoverage(withEffect(effect, others))
	return slices.DeleteFunc(permissions, func(p permission) bool { return kept.has(p.folded()) })
}

func withEffect(effect string, permissions []permission) []permission {
	var some []permission
	for _, p := range permissions {
		if p.effect == effect {
			some = append(some, p)
		}
	}
	return some
}

// spell words one part of a permission for a person, in a list that is empty if the statement had no such part.
func spell(part string) []string {
	if excluded, negated := strings.CutPrefix(part, negation); negated {
		return []string{"all but " + excluded}
	}
	if part == "" {
		return nil
	}
	return []string{part}
}
