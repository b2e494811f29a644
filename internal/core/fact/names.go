package fact

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// Shorten brings a text within a number of bytes. A longer one keeps its start, and ends in a digest of the whole, so
// that two texts stay two.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	digest := fmt.Sprintf("~%.12x", sha256.Sum256([]byte(text)))
	return strings.ToValidUTF8(text[:limit-len(digest)], "") + digest
}

const (
	// longestName is as long as an ARN can be.
	longestName = 2048
	// longestUser leaves room in a key of the table.
	longestUser = 300
)

// ShortenNames shortens what a refused caller asked for. Nothing checks those names before they are logged, so they can
// be of any length, and a finding that quoted them would not fit in the table or in an alert.
func (f *Fact) ShortenNames() {
	names := []*string{&f.Event}
	if d := f.Denial; d != nil {
		names = append(names, &d.Action, &d.Resource, &d.Policy)
	}
	if c := f.Call; c != nil {
		names = append(names, &c.Verb, &c.Group, &c.Resource, &c.Namespace, &c.Name)
	}
	if c := f.Client; c != nil {
		names = append(names, &c.User, &c.Pod, &c.Agent, &c.Address)
	}
	if f.Holder.Kind() == KubeUser {
		f.Holder = Holder(Shorten(string(f.Holder), longestUser))
	}
	for _, name := range names {
		*name = Shorten(*name, longestName)
	}
}
