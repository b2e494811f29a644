package service

// Call is one API call, as CloudTrail records it.
type Call struct {
	// Event is its eventName. AnyDate means that the date which ends it may be another, or be left out.
	Event   string
	AnyDate bool
	Does    Verb
	// Needs is a parameter that the call always has. A record without it is reported, where it would otherwise just
	// fail every row's If.
	Needs Path
	// Grantee has the principal to whom a KMS grant is given.
	Grantee Path
	Fields
}

// Verb is what a call does.
type Verb int

// The verbs. Zero is none of them, so that a row cannot leave its verb out.
const (
	// Creates makes a resource, with the Policy or the roles that its Fields name. It fails if there is one already.
	Creates Verb = iota + 1
	// Deletes ends a resource, and Undeletes calls that off.
	Deletes
	Undeletes
	// Writes sets what its Fields name.
	Writes
	// Removes takes away the Statement that its Fields name, or else the whole policy.
	Removes
	// Registers adds a revision to a task definition.
	Registers
	// Releases gives a workload new code.
	Releases
)

// Type is a type of resource in Terraform's AWS provider, and so in Pulumi's, or in CloudFormation.
type Type struct {
	// Type is its name in the tool's spelling.
	Type string
	// Is means that it is the resource itself. Any other type writes on the resource that its Fields name.
	Is bool
	// Unique means that its create fails if what it writes is there already.
	Unique bool
	// ReplacesStatements means that to write or delete its Policy drops the statements that were added one by one.
	ReplacesStatements bool
	Fields

	// The next two are Terraform's alone. DeleteAction is what a deployment must be allowed in order to delete the
	// resource. StaysIf is an argument that, if true, has a delete leave everything as it is.
	DeleteAction string
	StaysIf      Path

	// The rest are CloudFormation's alone. ReplacedBy lists the properties whose change replaces the resource, besides
	// the one that names it. Immutable means that every change does, and MayBeReplacedBy lists those for which the
	// service decides at the update.
	ReplacedBy, MayBeReplacedBy []string
	Immutable                   bool
	Ref                         Ref
	// ARNAttribute is the attribute that gives the ARN, where that is not Arn. ARNSuffix follows the name in it.
	ARNAttribute, ARNSuffix string
}

// Ref is what CloudFormation's Ref gives for a type.
type Ref int

// The things that Ref can give.
const (
	RefIsUnknown Ref = iota
	RefIsName
	RefIsARN
	RefIsURL
)

// WriterAmong names the one of a tool's types that writes the kind's policy. It prefers a type that is only a policy
// to the resource's own, and is empty if there is neither.
func (k *Kind) WriterAmong(types []Type) string {
	own := ""
	for _, t := range types {
		switch {
		case t.Kind != k, t.Policy == "" && t.Statement == nil:
		case t.Is:
			own = t.Type
		default:
			return t.Type
		}
	}
	return own
}
