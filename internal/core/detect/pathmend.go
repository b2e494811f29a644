package detect

import (
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/history"
	"holdfast/internal/core/policy"
)

// pathMend says what would end a loss that is not of one of a principal's own policies. It reports false for one that
// is. The mend is nil where no command can do it, or the log does not show enough.
func (r *review) pathMend(l *loss) (*finding.Mend, bool) {
	edge := l.Grant.Type()
	undo := &finding.Undo{Holder: r.holder, Grant: l.Grant, Lost: l.Time(), Text: l.Step.Was.Text}
	if r.holder.IsResource() {
		undo.ARN = l.life.Facts[0].HolderARN
	}
	if r.holder.Kind() == fact.Secret {
		undo.ARN += l.life.ID
	}
	switch {
	case r.holder.IsReserved() && r.subject.Kind == fact.OfHolder, edge == fact.KeyGrant, edge == fact.Federation:
		return nil, true
	case edge == fact.EntryGroup, edge == fact.AccessPolicy:
		return &finding.Mend{Entry: r.entryPart(l)}, true
	case l.Imposed != nil:
		undo.Imposed = true
	case l.isLink():
		undo.Cluster, undo.Role, undo.Via = l.Step.Fact.Cluster, describeLink(l).Role, l.Step.Was.Via
	case edge.Effect == fact.Admits:
		undo.Text = mendedText(l)
	default:
		return nil, false
	}
	return &finding.Mend{Undo: undo}, true
}

// mendedText is the trust or resource policy that ends a loss. Such a text has one place, so to write the old one back
// would take from whoever wrote the new one. It is the present text with the lost statements added, where that will do.
func mendedText(l *loss) string {
	var current history.Content
	if e := l.life.Edge(l.Grant); e != nil && e.Last() != nil {
		current = e.Last().Now
	}
	if l.Replaced != nil && l.Replaced.Named != "" {
		named, old, next := l.Replaced.Named, l.Replaced.Old.Holder, l.Replaced.New.Holder
		return strings.ReplaceAll(l.Step.Was.Text, named, strings.Replace(named, old.Name(), next.Name(), 1))
	}
	was := l.Step.Was.Document
	dropped := policy.Dropped(was, current.Document)
	if len(dropped) == 0 || l.Grant.Type() == fact.Statement {
		return l.Step.Was.Text
	}
	return finding.DocumentOf(current.Document.With(dropped))
}
