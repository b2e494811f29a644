package policy

import (
	"encoding/json"
	"slices"
)

// This file compares trust and resource policies. There a condition often says who a statement is for, as a token's
// subject does, so adding a value to it must count as adding to the policy.

// hasPrincipals reports whether the document is a trust policy or a resource's.
func (d *Document) hasPrincipals() bool {
	return slices.ContainsFunc(d.Statements, func(s Statement) bool { return len(s.Principal)+len(s.NotPrincipal) > 0 })
}

// admission is a folded permission with the tests of its condition.
type admission struct {
	permission
	tests []Test
}

// admissions holds a document's permissions with one effect, for asking what they cover.
type admissions struct {
	// unconditional files each permission without its condition, and tests lists the conditions that it has.
	unconditional *coverage
	tests         map[permission][][]Test
}

func (d *Document) admissions(effect string) admissions {
	a := admissions{newCoverage(nil), map[permission][][]Test{}}
	for _, s := range d.Statements {
		if s.Effect != effect {
			continue
		}
		tests := s.Condition.Tests()
		for _, p := range s.permissions() {
			p = p.folded()
			p.condition = ""
			a.unconditional.add(p)
			a.tests[p] = append(a.tests[p], tests)
		}
	}
	return a
}

func (a admissions) cover(wanted admission) bool {
	holds := func(tests []Test) bool { return Implies(wanted.tests, tests) }
	for wider := range a.unconditional.covering(wanted.permission) {
		if slices.ContainsFunc(a.tests[wider], holds) {
			return true
		}
	}
	return false
}

// beyond lists the statement's permissions that some others do not cover. A principal is followed by the value of
// the condition for which it is not covered.
func (s Statement) beyond(others admissions) []permission {
	var lost []permission
	alternatives := Alternatives(s.Condition.Tests())
	for _, p := range s.permissions() {
		bare := p
		bare.condition = ""
		for _, way := range alternatives {
			if others.cover(admission{bare.folded(), way.Tests}) {
				continue
			}
			named := p
			if way.Value != "" {
				named.principal, named.condition = p.principal+" ("+way.Value+")", ""
			}
			lost = append(lost, named)
		}
	}
	return lost
}

// uncoveredAdmissions lists the permissions with one effect that one document has and another does not cover.
func uncoveredAdmissions(effect string, d, other *Document) []permission {
	var lost []permission
	others := other.admissions(effect)
	for _, s := range d.Statements {
		if s.Effect == effect {
			lost = append(lost, s.beyond(others)...)
		}
	}
	return lost
}

// Dropped lists the Allow statements of one known trust or resource policy that the next does not keep whole.
func Dropped(before, after *Document) []Statement {
	if before == nil || after == nil || before == after {
		return nil
	}
	kept := after.admissions(effectAllow)
	var dropped []Statement
	for _, s := range before.Statements {
		if s.Effect == effectAllow && len(s.beyond(kept)) > 0 {
			dropped = append(dropped, s)
		}
	}
	return dropped
}

// With returns the document's statements and then some more. Those lose a Sid that is taken, since a resource's
// policy may not have one twice.
func (d *Document) With(more []Statement) []Statement {
	all := slices.Clone(d.Statements)
	for _, s := range more {
		if slices.ContainsFunc(all, func(other Statement) bool { return other.Sid == s.Sid }) {
			s.Sid = ""
		}
		all = append(all, s)
	}
	return all
}

// Text writes the statement as a whole document.
func (s Statement) Text() string {
	text, _ := json.Marshal(struct { // strings, lists and maps cannot fail
		Version   string
		Statement []Statement
	}{"2012-10-17", []Statement{s}})
	return string(text)
}
