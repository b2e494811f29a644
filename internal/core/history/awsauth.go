package history

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// listing is how one text of aws-auth names a principal. The zero value is "not at all".
type listing struct {
	works   bool
	form    Form // why it does not work
	mapping fact.Mapping
	ignored fact.IgnoredMapping
}

// listings reads who a known aws-auth names. Of several items for one principal, the last that works counts.
func (r *clusterReplay) listings(auth *fact.AuthMap) map[*principal]listing {
	used, ignored := auth.Mappings, auth.Ignored
	listed := make(map[*principal]listing, len(used))
	for _, m := range ignored {
		form := Ignored
		if m.Flaw == fact.FlawSyntax {
			form = Broken
		}
		listed[r.principal(m.ARN)] = listing{form: form, mapping: m.Mapping, ignored: m}
	}
	for _, m := range used {
		p := r.principal(m.ARN)
		switch {
		case p == nil:
		case p.Holder.Kind() == fact.User || strings.Count(m.ARN, "/") == 1:
			// The authenticator sees a role's ARN without its path, and a user's with it.
			listed[p] = listing{works: true, mapping: m}
		case !listed[p].works:
			listed[p] = listing{form: Pathed, mapping: m}
		}
	}
	delete(listed, nil)
	return listed
}

// applyAuthWrite applies a write of aws-auth to the principals that it names, and those that the last one named.
func (r *clusterReplay) applyAuthWrite(f *fact.Fact) {
	c := change{fact: f, overUnknownAuth: !r.state.authKnown}
	if (c.overUnknownAuth || f.Auth.Unknown) && !f.Auth.Created {
		r.state.doubts = append(r.state.doubts, f)
	}
	if f.Auth.Unknown {
		r.applyUnreadWrite(c)
		return
	}
	if len(r.state.unread) > 0 {
		c.adders = append(slices.Clip(r.state.unread), f)
	}
	r.state.authKnown, r.state.unread = true, nil
	before := r.listed
	r.listed = r.listings(f.Auth)
	for p, item := range r.listed {
		r.touched[p] = true
		p.applyListing(c, item)
	}
	for p := range before {
		if _, stays := r.listed[p]; stays {
			continue
		}
		item := listing{form: Dropped}
		if f.Auth.Breaks(p.Holder) {
			item.form = Broken
		}
		p.applyListing(c, item)
	}
}

// applyUnreadWrite applies a write whose body the log lacks. After it no mapping is known, and none is known lost.
func (r *clusterReplay) applyUnreadWrite(c change) {
	if c.fact.Auth.Created {
		r.state.unread = []*fact.Fact{c.fact}
	} else if r.state.unread != nil {
		r.state.unread = append(r.state.unread, c.fact)
	}
	r.state.authKnown = false
	if c.overUnknownAuth {
		return
	}
	for p := range r.listed {
		p.mapped = false
		p.record(c)
	}
}

// applyListing gives the principal its place in a new aws-auth. What can be read from a text with an error is
// partial, so it does not replace a mapping that is already known.
func (p *principal) applyListing(c change, item listing) {
	isBare := item.mapping.Username == "" && len(item.mapping.Groups) == 0
	isPartial := item.ignored.Flaw != "" || isBare && c.fact.Auth.Broken != ""
	if item.mapping.ARN != "" && (p.mapping.ARN == "" || !isPartial) {
		p.mapping = item.mapping
	}
	p.mapped = item.works
	c.form, c.ignored = item.form, item.ignored
	if item.works {
		c.form = Dropped
	}
	p.record(c)
}
