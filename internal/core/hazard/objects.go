package hazard

import (
	"cmp"
	"strings"

	"holdfast/internal/core/fact"
)

// ObjectKind is what a Kubernetes object stands for in IAM.
type ObjectKind int

// The kinds.
const (
	RoleObject ObjectKind = iota + 1
	PolicyObject
	// AttachmentObject attaches one managed policy to a role, and InlineObject puts one inline policy on it.
	AttachmentObject
	InlineObject
)

// Object is a Crossplane or ACK object that manages something in IAM.
type Object struct {
	Kind ObjectKind
	Tool fact.Tool
	// Resource is its type as kubectl names it, such as role.iam.aws.upbound.io.
	Resource        string
	Name, Namespace string
	File            string
	Labels          map[string]string
	// Controller is the uid of the composite that made it, and Provider the name of its provider configuration.
	Controller, Provider string

	// AWSName is the name of the role or policy in IAM. ARN is known only once the object has been reconciled.
	AWSName, ARN string
	// Passive means that its controller writes nothing: it is paused, or may only observe.
	Passive bool

	// Role and Policy are the two ends of an attachment. An inline policy has only Role.
	Role, Policy Reference
	// Managed and Inline are a role's lists. A list that is nil is not set, and the controller leaves those alone.
	Managed, Inline *List
	// Observed holds the policies that the controller last saw on a role.
	Observed []fact.Grant
}

// List is all the policies of one type that a role is to have.
type List struct{ Items []Reference }

// Reference names a role or a policy in one of three ways. A controller fills in Value from the other two.
type Reference struct {
	// Value is a managed policy's ARN, or a role's or an inline policy's name.
	Value string
	// Object and Namespace name the object that stands for it. The namespace is empty for the referrer's own.
	Object, Namespace string
	Selector          *Selector
}

// Selector picks objects by their labels, and perhaps only those of the referrer's own composite.
type Selector struct {
	Labels         map[string]string
	SameController bool
}

// String names the object as kubectl does.
func (o *Object) String() string {
	if o.Namespace != "" {
		return o.Resource + "/" + o.Name + " in " + o.Namespace
	}
	return o.Resource + "/" + o.Name
}

// group is the object's API group. A reference never leaves it.
func (o *Object) group() string {
	_, group, _ := strings.Cut(o.Resource, ".")
	return group
}

// catalog finds objects by the references to them.
type catalog struct {
	byKind map[ObjectKind][]*Object
	byName map[objectKey]*Object
	// byLabel has each object under each of its labels, and under its composite.
	byLabel map[label][]*Object
}

// label is one thing that a selector can ask of the objects of a kind. A composite's has no key.
type label struct {
	kind       ObjectKind
	key, value string
}

type objectKey struct {
	kind                   ObjectKind
	group, namespace, name string
}

// newCatalog indexes objects. Where one is given twice, as from git and from the cluster, the cluster's copy stands:
// it has the fields that the controller filled in.
func newCatalog(objects []Object) *catalog {
	c := &catalog{byKind: map[ObjectKind][]*Object{}, byName: map[objectKey]*Object{}, byLabel: map[label][]*Object{}}
	keyOf := func(o *Object) objectKey { return objectKey{o.Kind, o.group(), o.Namespace, o.Name} }
	for i := range objects {
		o := &objects[i]
		if known := c.byName[keyOf(o)]; known == nil || known.ARN == "" && o.ARN != "" {
			c.byName[keyOf(o)] = o
		}
	}
	for i := range objects {
		o := &objects[i]
		standing := c.byName[keyOf(o)]
		inAnotherAccount := o.ARN != "" && o.ARN != standing.ARN
		if o == standing || inAnotherAccount {
			c.byKind[o.Kind] = append(c.byKind[o.Kind], o)
			for _, l := range labelsOf(o.Kind, o.Labels, o, true) {
				c.byLabel[l] = append(c.byLabel[l], o)
			}
		}
	}
	return c
}

// labelsOf lists some labels and, if that is wanted, an object's composite.
func labelsOf(kind ObjectKind, labels map[string]string, o *Object, withComposite bool) []label {
	var all []label
	for key, value := range labels {
		all = append(all, label{kind, key, value})
	}
	if withComposite {
		all = append(all, label{kind: kind, value: o.Controller})
	}
	return all
}

// targets returns the objects of a kind that a reference by name or by selector leads to.
func (c *catalog) targets(from *Object, ref Reference, kind ObjectKind) []*Object {
	if ref.Object != "" {
		key := objectKey{kind, from.group(), cmp.Or(ref.Namespace, from.Namespace), ref.Object}
		if target := c.byName[key]; target != nil {
			return []*Object{target}
		}
		return nil
	}
	if ref.Selector == nil {
		return nil
	}
	candidates := c.byKind[kind] // narrowed to those with the selector's rarest label
	for _, l := range labelsOf(kind, ref.Selector.Labels, from, ref.Selector.SameController) {
		if len(c.byLabel[l]) < len(candidates) {
			candidates = c.byLabel[l]
		}
	}
	var selected []*Object
	for _, o := range candidates {
		if ref.Selector.selects(from, o) {
			selected = append(selected, o)
		}
	}
	return selected
}

func (s *Selector) selects(from, o *Object) bool {
	for key, value := range s.Labels {
		if o.Labels[key] != value {
			return false
		}
	}
	inReach := o.group() == from.group() && o.Namespace == from.Namespace
	return inReach && (!s.SameController || o.Controller == from.Controller)
}

// policies returns the managed policies that a reference stands for, or none if the input does not tell. One that has
// no ARN yet is given as policy/NAME. An object that is not in the input is taken to have its default name in IAM,
// which is its own.
func (c *catalog) policies(from *Object, ref Reference) []fact.Grant {
	if ref.Value != "" {
		return []fact.Grant{fact.Grant(ref.Value)}
	}
	var grants []fact.Grant
	for _, target := range c.targets(from, ref, PolicyObject) {
		grants = append(grants, fact.Grant(cmp.Or(target.ARN, "policy/"+target.AWSName)))
	}
	if len(grants) == 0 && ref.Object != "" {
		return []fact.Grant{fact.Grant("policy/" + ref.Object)}
	}
	return grants
}

// roleName is the name in IAM of the role that an object is on, or empty if the input does not tell. Target is the
// role's object if the reference leads to one.
func (c *catalog) roleName(from *Object) (name string, target *Object) {
	if targets := c.targets(from, from.Role, RoleObject); len(targets) == 1 {
		return cmp.Or(from.Role.Value, targets[0].AWSName), targets[0]
	}
	return cmp.Or(from.Role.Value, from.Role.Object), nil
}

// sameGrant compares two grants, and by name alone where a managed policy's ARN is not known.
func sameGrant(a, b fact.Grant) bool {
	if a.IsInline() || b.IsInline() || a.IsManaged() && b.IsManaged() {
		return a.Key() == b.Key()
	}
	ofAWS := func(g fact.Grant) bool { return g.IsManaged() && !g.IsCustomerManaged() }
	return !ofAWS(a) && !ofAWS(b) && strings.EqualFold(a.Name(), b.Name())
}
