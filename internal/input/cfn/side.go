package cfn

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// side is one stack, nested or not, before or after the deployment, with all that has been worked out about it.
type side struct {
	*Stack
	root   *comparison
	budget *budget
	// address starts the addresses of its resources. It is empty for the root stack.
	address string
	// holder is the resource that a nested stack is in its parent.
	holder *resource
	// old is the same stack as it is deployed. It is nil on the old side, and for a new stack.
	old   *side
	isNew bool

	resources  map[string]*resource
	conditions map[string]truth
	// spellings and columns remember the answers of spellOut and inAnyRow.
	spellings map[string]string
	columns   map[mapColumn]node
	// exports gives the output behind each export's name.
	exports map[string]string
	// busy holds what is being worked out, so that references which form a cycle end.
	busy map[string]bool
}

func newSide(stack *Stack, root *comparison, isNew bool) *side {
	root.budget.pay(stack.Template.root)
	return &side{
		Stack: stack, root: root, budget: root.budget, isNew: isNew,
		spellings: map[string]string{}, columns: map[mapColumn]node{},
		resources: map[string]*resource{}, conditions: map[string]truth{}, busy: map[string]bool{},
	}
}

func (s *side) section(name string) node { return s.Template.root.get(name) }

// resource is one of a side's resources.
type resource struct {
	*side
	id, typeName string
	definition   node

	properties map[string]node
	// described lists the properties that a describer has read.
	described  []string
	replacedBy *string
	nested     *side
}

// find returns a resource, or nil if the side is nil, does not have it, or leaves it out by a condition.
func (s *side) find(id string) *resource {
	if s == nil {
		return nil
	}
	if r, known := s.resources[id]; known {
		return r
	}
	definition := s.section("Resources").get(id)
	var r *resource
	if definition.kind == object && !isMacro(id) && s.holds(definition.get("Condition").value) != no {
		r = &resource{
			side: s, id: id, typeName: definition.get("Type").value, definition: definition,
			properties: map[string]node{},
		}
	}
	s.resources[id] = r
	return r
}

// property evaluates one property. Each is worked out alone, since a name is needed long before a policy's text.
func (r *resource) property(name string) node {
	if value, known := r.properties[name]; known {
		return value
	}
	r.properties[name] = textNode(r.symbol(name)) // the answer to a reference that leads back here
	r.properties[name] = r.evaluate(r.definition.get("Properties", name))
	return r.properties[name]
}

// at is property for a path whose keys are joined by dots.
func (r *resource) at(path string) node {
	keys := strings.Split(path, ".")
	return r.budget.pay(r.property(keys[0]).get(keys[1:]...))
}

// read is at for a describer, and records the property. The ones that no describer reads go to package unread.
func (r *resource) read(path string) node {
	name, _, _ := strings.Cut(path, ".")
	r.described = append(r.described, name)
	return r.at(path)
}

func (r *resource) propertyNames() []string { return r.definition.get("Properties").keys() }

// previous is the deployed resource that this one updates, or nil.
func (r *resource) previous() *resource {
	if old := r.old.find(r.id); old != nil && old.typeName == r.typeName {
		return old
	}
	return nil
}

// changed lists the properties that differ from those of the deployed resource, which must exist.
func (r *resource) changed() []string {
	old := r.previous()
	names := slices.Compact(slices.Sorted(slices.Values(append(r.propertyNames(), old.propertyNames()...))))
	return slices.DeleteFunc(names, func(name string) bool { return r.property(name).equal(old.property(name)) })
}

// replacement names the property whose change makes CloudFormation replace the resource. It is empty if none does.
func (r *resource) replacement() string {
	if r.replacedBy != nil {
		return *r.replacedBy
	}
	r.replacedBy = new("")
	old := r.previous()
	if old == nil {
		return ""
	}
	t := resourceTypes[r.typeName]
	paths := append([]string{t.name}, t.replacedBy...)
	if t.immutable {
		paths = r.changed()
	}
	for _, path := range paths {
		if path != "" && !r.at(path).equal(old.at(path)) {
			*r.replacedBy = path
			break
		}
	}
	return *r.replacedBy
}

// symbol stands for the resource's generated name or, with an attribute, for that. A replacement gets others.
func (r *resource) symbol(attribute string) string {
	reference := strings.TrimSuffix(r.root.symbolPrefix+r.address+r.id+"."+attribute, ".")
	if r.replacement() != "" {
		return symbol("new " + reference)
	}
	return symbol(reference)
}

// physicalID is what Ref gives, where CloudFormation has said and the resource stays.
func (r *resource) physicalID() string {
	if old := r.previous(); old != nil && r.replacement() == "" {
		return old.physicalID()
	}
	return r.PhysicalIDs[r.id]
}

// name is the resource's name in its service.
func (r *resource) name() string {
	t := resourceTypes[r.typeName]
	given := ""
	if t.name != "" {
		given = r.at(t.name).text()
	}
	id := r.physicalID()
	if named, isARN := fact.AnyResourceOfARN(id); isARN {
		id = named.Holder.Name()
	} else if strings.HasPrefix(id, "arn:") || strings.HasPrefix(id, "https://") {
		id = id[strings.LastIndexAny(id, ":/")+1:]
	}
	return cmp.Or(strings.TrimPrefix(given, "https://"), id, r.symbol(""))
}

// fullName is the name with that of the resource's parent, where it is unique only within one.
func (r *resource) fullName() string {
	t := resourceTypes[r.typeName]
	if t.parent == "" {
		return r.name()
	}
	return service.KindNamed(t.holder).Within(r.at(t.parent).text(), r.name())
}

// arn is empty for a type that is not in the table.
func (r *resource) arn() string {
	pattern := resourceTypes[r.typeName].arn
	if id := r.physicalID(); pattern != "" && strings.HasPrefix(id, "arn:") {
		return id
	}
	if pattern == "" {
		return ""
	}
	name := r.fullName()
	if r.typeName == "AWS::SSM::Parameter" {
		name = strings.TrimPrefix(name, "/")
	}
	path := cmp.Or(r.at("Path").text(), "/")
	if !strings.HasSuffix(path, "/") { // a path that is a symbol must not run into the name
		path = "/" + path + "/"
	}
	places := strings.NewReplacer("REGION", r.root.region(), "ACCOUNT", r.root.account(), "PATH", path, "NAME", name)
	return "arn:" + r.root.partition() + ":" + places.Replace(pattern)
}

func (r *resource) ref() string {
	switch resourceTypes[r.typeName].ref {
	case service.RefIsName:
		return r.name()
	case service.RefIsARN:
		return r.arn()
	case service.RefIsURL:
		return "https://sqs." + r.root.region() + "." + r.root.urlSuffix() + "/" + r.root.account() + "/" + r.name()
	default:
		return r.symbol("")
	}
}

func (r *resource) attribute(name string) node {
	t := resourceTypes[r.typeName]
	output, isOutput := strings.CutPrefix(name, "Outputs.")
	isARN := name == "Arn" || name == t.arnAttribute
	switch {
	case isOutput && r.nestedSide() != nil:
		if value := r.nestedSide().output(output); value.kind != absent {
			return value
		}
	case isARN && t.arn != "":
		return textNode(r.arn())
	case t.ref != service.RefIsUnknown && (name == t.name || name == "KeyId"):
		return textNode(r.name())
	case name == "QueueUrl":
		return textNode(r.ref())
	}
	return textNode(r.symbol(name))
}

func (s *side) output(name string) node {
	key := "output " + name
	if s.busy[key] {
		return node{}
	}
	s.busy[key] = true
	defer delete(s.busy, key)
	return s.evaluate(s.section("Outputs").get(name, "Value"))
}

// contentHash matches the name that CDK and `aws cloudformation package` give to a template that they upload.
var contentHash = regexp.MustCompile(`[0-9a-f]{32,64}`)

// nestedSide returns the stack that the resource is. It is nil unless the template is known on every side that has
// the resource, since a stack that is known on one side alone would look all new or all deleted.
func (r *resource) nestedSide() *side {
	if r.nested != nil || r.typeName != nestedType || r.budget.isSpent() {
		return r.nested
	}
	twin := r.twin()
	stack := r.nestedStack(twin)
	if stack == nil || twin != nil && twin.nestedStack(r) == nil {
		return nil
	}
	r.nested = newSide(stack, r.root, r.isNew)
	r.nested.address, r.nested.holder = r.address+r.id+"/", r
	if r.isNew && twin != nil {
		r.nested.old = twin.nestedSide()
	}
	return r.nested
}

// nestedStack borrows the other side's template where the two have one URL with a hash of the content in it.
func (r *resource) nestedStack(twin *resource) *Stack {
	if own := r.Nested[r.id]; own != nil || twin == nil || !r.sameUpload(twin) {
		return own
	}
	return twin.Nested[r.id]
}

func (r *resource) sameUpload(twin *resource) bool {
	hash := r.uploadHash()
	return hash != "" && hash == twin.uploadHash()
}

func (r *resource) uploadHash() string {
	return contentHash.FindString(r.budget.pay(r.definition.get("Properties", "TemplateURL")).json())
}

// twin is the same resource on the other side, or nil.
func (r *resource) twin() *resource {
	if r.isNew {
		return r.previous()
	}
	next := r.root.after
	if r.holder != nil {
		next = nil
		if parent := r.holder.twin(); parent != nil {
			next = parent.nestedSide()
		}
	}
	if twin := next.find(r.id); twin != nil && twin.typeName == r.typeName {
		return twin
	}
	return nil
}
