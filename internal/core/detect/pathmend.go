package detect

import (
	"slices"
	"strings"

	"holdfast/internal/core/access"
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
		if l.throughGroup() {
			undo.Holder = l.Step.Fact.Holder
		}
		undo.Text = withoutDenies(l)
		undo.Imposed = undo.Text == ""
	case l.isLink():
		undo.Cluster, undo.Role, undo.Via = l.Step.Fact.Cluster, describeLink(l).Role, l.Step.Was.Via
		if start := r.startOf(l.Step.Fact); start != nil && edge == fact.IRSA {
			undo.Holder, undo.Cluster = start.Holder, start.Cluster // EKS would take the annotation off again
		}
	case edge.Effect == fact.Admits:
		undo.Text = r.mendedText(l)
	default:
		return nil, false
	}
	return &finding.Mend{Undo: undo}, true
}

// withoutDenies is the present text of a new inline policy, less its Deny statements. It is empty if that leaves
// nothing, or if the policy is of another sort.
func withoutDenies(l *loss) string {
	present := l.Step.Latest().Now.Document
	if !l.Step.Grant().IsInline() || present == nil {
		return ""
	}
	allows := access.Allows(present.Statements)
	if len(allows) == 0 {
		return ""
	}
	return finding.DocumentOf(allows)
}

// mendedText is the text that ends a rewrite's loss. To write the old one back would take away what has been added
// since, and bring back what has been moved or removed on purpose. So it is the present text with just this loss
// undone.
func (r *review) mendedText(l *loss) string {
	if l.Replaced != nil && l.Replaced.Named != "" {
		named, old, next := l.Replaced.Named, l.Replaced.Old.Holder, l.Replaced.New.Holder
		return strings.ReplaceAll(l.Step.Was.Text, named, strings.Replace(named, old.Name(), next.Name(), 1))
	}
	if l.Step.Action == history.Removed || l.Grant.Type() == fact.Statement {
		return l.Step.Was.Text
	}
	return r.textWith(l, r.neededOf(l))
}

// textWith is the present text of a rewritten policy, with some statements and without the Deny statements that the
// rewrite added. It is the old text itself where that means the same, or where a text is not known.
func (r *review) textWith(l *loss, statements []policy.Statement) string {
	was, now, present := l.Step.Was.Document, l.Step.Now.Document, l.Step.Latest().Now.Document
	if was == nil || now == nil || present == nil {
		return l.Step.Was.Text
	}
	missing := policy.Dropped(policy.Read(finding.DocumentOf(statements)), present)
	missing = append(missing, access.Denies(statements)...)
	text := finding.DocumentOf(slices.DeleteFunc(present.With(missing), func(s policy.Statement) bool {
		return policy.IsAddedDeny(s, was, now)
	}))
	if policy.Same(policy.Read(text), was) {
		return l.Step.Was.Text
	}
	return text
}
