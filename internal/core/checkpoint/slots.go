package checkpoint

import (
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// slotName names one thing in a subject that facts overwrite: an edge, a tag, an access entry and so on.
type slotName struct {
	kind string
	key  string
}

// The kinds of slot that are treated specially.
const (
	edgeKind       = "edge"
	versionKind    = "version"
	entryKind      = "entry"
	collectionKind = "collection"
)

// The slots that a subject has one of.
var (
	lifetimeSlot = slotName{kind: "lifetime"}
	snapshotSlot = slotName{kind: "snapshot"}
	awsAuthSlot  = slotName{kind: "aws-auth"}
)

// depth is how many facts the slot keeps, where most keep the usual number.
func (n slotName) depth(usual int) int {
	switch {
	case n.kind == versionKind:
		return 2
	case n == awsAuthSlot: // one write stands for every principal's edge
		return 4 * usual
	case n == lifetimeSlot:
		return 4
	case n == snapshotSlot:
		return 3
	default:
		return usual
	}
}

// slotsOf names what a fact overwrites. A new type of edge needs nothing here, and nor does an operation whose facts
// overwrite only their own kind on the same holder and grant.
func slotsOf(f *fact.Fact) []slotName {
	switch f.Op {
	case fact.OpCreate, fact.OpDelete, fact.OpUndelete, fact.OpCreateCluster, fact.OpDeleteCluster:
		return []slotName{lifetimeSlot}
	case fact.OpObserve:
		return []slotName{snapshotSlot}
	case fact.OpAuthWrite:
		return []slotName{awsAuthSlot}
	case fact.OpTag, fact.OpUntag:
		var names []slotName
		for key := range f.Tags {
			names = append(names, slotName{"tag", strings.ToLower(key)})
		}
		return names
	case fact.OpGrant, fact.OpRemove, fact.OpRBAC:
		if deletesCollection(f) {
			return []slotName{{collectionKind, f.Grant.Key() + " " + f.RBAC.Selection.Key()}}
		}
		return []slotName{{edgeKind, f.Grant.Key()}}
	case fact.OpVersion, fact.OpDefaultVersion, fact.OpObservePolicy, fact.OpDeletePolicy, fact.OpDeleteVersion:
		return versionSlots(f)
	case fact.OpCreateEntry, fact.OpDeleteEntry, fact.OpUpdateEntry, fact.OpAssociate, fact.OpDisassociate:
		return entrySlots(f)
	case fact.OpUse:
		return []slotName{{"use", f.Call.Kind()}}
	default:
		return []slotName{{string(f.Op), fact.EdgeKey(f.Holder, f.Grant)}}
	}
}

// versionSlots keeps each version's text apart from the choice of default, which can return to it at any time.
func versionSlots(f *fact.Fact) []slotName {
	text, chosen := slotName{versionKind, f.Version}, slotName{kind: "default version"}
	switch {
	case f.Op == fact.OpDefaultVersion, f.Op == fact.OpDeletePolicy:
		return []slotName{chosen}
	case f.Op == fact.OpObservePolicy, f.Default:
		return []slotName{text, chosen}
	default:
		return []slotName{text}
	}
}

// entrySlots keeps an access entry's updates and policies apart, so that they do not push its create out.
func entrySlots(f *fact.Fact) []slotName {
	if f.Op == fact.OpCreateEntry || f.Op == fact.OpDeleteEntry {
		return []slotName{{entryKind, f.Holder.Key()}}
	}
	return []slotName{{"part of entry", f.Holder.Key() + " " + f.Policy}}
}

// slotsShownBy names the things that a fact shows to be there, though it does not overwrite them.
func slotsShownBy(f *fact.Fact) []slotName {
	var names []slotName
	if f.Observed != nil {
		for _, edge := range f.Observed.Edges {
			names = append(names, slotName{edgeKind, edge.Grant.Key()})
		}
	}
	if f.Op == fact.OpDefaultVersion {
		names = append(names, slotName{versionKind, f.Version})
	}
	if f.Op == fact.OpCreate {
		names = append(names, slotName{edgeKind, fact.Boundary.Key()})
	}
	if f.Cluster.Name != "" && f.Holder != "" {
		names = append(names, slotName{entryKind, f.Holder.Key()})
	}
	return names
}

func deletesCollection(f *fact.Fact) bool { return f.RBAC != nil && f.RBAC.IsCollection() }

// empties reports whether a deletecollection with no selector, as when a namespace goes, removes a slot's object.
func empties(f *fact.Fact, name slotName) bool {
	return name.kind == edgeKind && strings.HasPrefix(name.key, f.RBAC.Sibling("").Key())
}

// startsOver reports whether nothing that the subject had before a fact matters after it.
func startsOver(f *fact.Fact) bool {
	canBeUndone := f.Holder.Kind() == fact.Key || f.Holder.Kind() == fact.Secret
	return f.Op == fact.OpCreate || f.Op == fact.OpDelete && !canBeUndone || f.Op == fact.OpDeleteCluster
}

// isRemoval reports whether a fact leaves its slot empty.
func isRemoval(f *fact.Fact) bool {
	deletesObject := f.RBAC != nil && f.RBAC.Deleted && f.RBAC.Selection.IsAll() && !f.RBAC.Unknown
	return f.Op == fact.OpRemove || f.Op == fact.OpDeleteEntry || f.Op == fact.OpDeleteVersion || deletesObject
}

// effectOf is equal for two facts of one slot if the second changes nothing. It is empty where every fact counts.
func effectOf(f *fact.Fact) string {
	switch f.Op {
	case fact.OpGrant:
		return "grant " + policy.Read(f.Document).Digest() + f.Policy + f.Via
	case fact.OpUse:
		return "use"
	case fact.OpAuthWrite:
		auth := *f.Auth
		auth.Created, auth.Mappings = false, slices.Clone(auth.Mappings)
		slices.SortStableFunc(auth.Mappings, func(a, b fact.Mapping) int { return strings.Compare(a.ARN, b.ARN) })
		return digestOf(auth)
	case fact.OpRBAC:
		if deletesCollection(f) { // it may take what has been made since the last one
			return ""
		}
		return digestOf(f.RBAC)
	default:
		return ""
	}
}
