package scan

import (
	"hash/maphash"
	"strings"

	"holdfast/internal/core/fact"
)

// interner makes facts share the strings that they have in common, such as an account, a principal or a policy's text.
// It is a cache of fixed size and not a table, so strings that never repeat cost nothing to remember.
type interner struct {
	seed   maphash.Seed
	recent [1 << 12]string
}

func newInterner() *interner { return &interner{seed: maphash.MakeSeed()} }

// share replaces a new fact's strings with equal ones that earlier facts have.
func (in *interner) share(f *fact.Fact) {
	for _, text := range []*string{
		&f.Account, &f.Event, &f.Actor.Principal, &f.Actor.Session, &f.Actor.Release, &f.Actor.Stack,
		&f.Actor.Program, &f.Actor.Person, &f.Actor.Project, &f.KeyHash,
		(*string)(&f.Holder), (*string)(&f.Grant), &f.Policy, &f.Document, &f.Cluster.Region, &f.Cluster.Name,
	} {
		in.replace(text)
	}
}

func (in *interner) replace(text *string) {
	if *text == "" {
		return
	}
	slot := &in.recent[maphash.String(in.seed, *text)%uint64(len(in.recent))]
	if *slot != *text {
		*slot = strings.Clone(*text) // it may be a small part of a long string, as a session is of its ARN
	}
	*text = *slot
}
