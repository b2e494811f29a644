package ingest

import (
	"context"
	"maps"
	"slices"

	"holdfast/internal/core/fact"
)

// storedDenials is what one instance of the function remembers of the denials that it has stored. It shows which of a
// flood's would never be read. An instance that starts cold only stores more than it need have.
type storedDenials map[sampleKey]fact.Sample

type sampleKey struct {
	subject fact.Subject
	action  string
}

// maxSamples bounds the memory, at about 30 MB. When it is reached, all are forgotten.
const maxSamples = 1000

// addDenials stores those of one subject's denials that a sample may need, and returns how many were new.
func (in *Ingester) addDenials(ctx context.Context, denials []*fact.Fact) (int, error) {
	var needed []*fact.Fact
	grown := storedDenials{}
	for _, f := range fact.Merge(denials) {
		key := sampleKey{f.Subject(), f.Refused()}
		if grown[key] == nil {
			grown[key] = slices.Clone(in.stored[key])
		}
		if !grown[key].Spares(f) {
			needed = append(needed, f)
			grown[key] = grown[key].With(&fact.Fact{ID: f.ID, Time: f.Time})
		}
	}
	if len(needed) == 0 {
		return 0, nil
	}
	fresh, err := in.Store.AddDenials(ctx, needed)
	if err != nil {
		return fresh, err
	}
	if in.stored == nil || len(in.stored) > maxSamples {
		in.stored = storedDenials{}
	}
	maps.Copy(in.stored, grown)
	return fresh, nil
}
