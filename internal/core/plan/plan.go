// Package plan describes what a deployment is about to do to access, in terms that belong to no one tool.
//
// A reader turns a Terraform plan, a Pulumi preview or a pair of CloudFormation templates into a Plan. It says, for
// each resource, what the tool will do (an Action) and what the resource stands for before and after (two States). It
// draws no conclusion: package predict works out the calls, their order, the effects and the findings.
//
// The calls follow from the two states:
//
//   - A create writes all of After: its holder, its managed policy and its edges.
//   - A delete removes all of Before. Deleting a holder takes every edge that it has, whoever made it.
//   - An update removes the edges that only Before has, and writes those of After that are new or different.
//   - A create or an update also strips whatever else is in a Live scope of After.
//
// A reader lists unchanged resources too, since a loss matters most where something still declares the edge.
//
// A name that is not known until the apply is given as a Symbol. A text that is not known is empty.
package plan

import (
	"strings"

	"holdfast/internal/core/fact"
)

// Plan is one stack's pending deployment.
type Plan struct {
	// Name tells the plan from the others of one check: a stack's name, or the file's path.
	Name string
	// Stack is the stack's name as tags and user agents give it, where the plan says.
	Stack string
	Tool  fact.Tool
	// Program is the command that users of the plan type, where the tool has several: terraform or tofu, cdk or aws.
	Program string
	// Account is empty where the plan does not show it.
	Account string
	// Deployer is the principal that will make the calls, where the plan says.
	Deployer fact.Holder
	// DeletesLast means that the tool deletes only after all its creates and updates, as Pulumi and CloudFormation
	// do. A DeleteThenCreate is the exception. Without it, only DependsOn orders two resources.
	DeletesLast bool

	Resources []*Resource
	// Seen are edges that the plan shows apart from any resource, as a data source does.
	Seen []Edge
	// Texts are the managed policies that the plan shows and does not manage.
	Texts []Policy

	// Labels gives the Label of each resource that has one, by its address and by the reference in its Symbol.
	Labels map[string]string

	// Unchecked lists what bears on access and could not be understood. A plan with any is never called safe.
	Unchecked []Unchecked
	// Notes are whole sentences on what else the reader could not tell.
	Notes []string
	// Secrets are the values that the plan marks as sensitive. They are struck from every output.
	Secrets []string
}

// Unchecked is a resource whose effect on access is not known. Reason is a phrase, and holds no value from the plan.
type Unchecked struct {
	Resource string `json:"resource"`
	Reason   string `json:"reason"`
}

// DropsTargetRole is the Reason for a Pod Identity association that stays and loses its target role.
const DropsTargetRole = "drops its target role, so its pods will have only the rights of the association's own"

// Action is what the tool will do with a resource.
type Action int

// The actions.
const (
	// Keep makes no call. Before and After are both set, and may be the same State.
	Keep Action = iota
	// Create has no Before, unless an old object is left behind as if by Forget.
	Create
	Update
	// Delete has no After.
	Delete
	// Forget drops the resource from the stack and makes no call: a removed block, retainOnDelete, or Retain.
	Forget
	DeleteThenCreate
	CreateThenDelete
)

// Writes reports whether the action creates or updates something.
func (a Action) Writes() bool { return a == Create || a == Update || a.Replaces() }

// Deletes reports whether the action deletes the old object.
func (a Action) Deletes() bool { return a == Delete || a.Replaces() }

// Replaces reports whether the action is a replacement, in either order.
func (a Action) Replaces() bool { return a == DeleteThenCreate || a == CreateThenDelete }

// Resource is one object of the tool's. One that has nothing to do with access has no states, and is listed only for
// its Needs, or because others are ordered through it.
type Resource struct {
	// Address is how the tool names the resource, and what a user would type: an address, a URN or a logical id.
	Address string
	// Label is a second name that people know it by, such as a CDK construct's path. It may be empty.
	Label string
	// Package is the address of the module that the resource is in, if its code comes from a registry or another
	// repository, and so is not the user's to edit.
	Package string
	// Type is in the tool's spelling, such as aws_iam_role or AWS::IAM::Role.
	Type string
	// Account is set only where it is known and may not be the plan's.
	Account string
	// Region tells apart the clusters, queues and other regional things that share a name. It may be empty.
	Region string

	Action Action
	// Deposed marks the delete of an object that an earlier create-first replacement left behind. Another resource
	// can have the same Address.
	Deposed bool
	// Why is the reason for a replacement, as a phrase that follows "because": "its `path` changes".
	Why           string
	Before, After *State

	// Block is the name by which others depend on the resource. The instances of one count or for_each share it. If
	// it is empty, the Address serves.
	Block string
	// DependsOn lists the blocks that the resource depends on. Names that the plan does not have are ignored.
	DependsOn []string
	// Needs are the calls that the resource's own steps make. Those on IAM holders and edges need not be listed.
	Needs []Need
}

// Need is a call that the deployment itself has to be allowed.
type Need struct {
	// Caller is empty for the deployer. A custom resource has its handler's role here.
	Caller           fact.Holder
	Action, Resource string
	// ToDelete means that the call is part of deleting the old object, and not of the create or update.
	ToDelete bool
}

// Symbol stands for a name that is known only after the apply, or only to CloudFormation. Two symbols are the same
// name if they are spelled alike. It can be a part of a name, of an ARN or of a policy's text.
func Symbol(reference string) string { return "<" + reference + ">" }

// HasSymbol reports whether some part of a name is a Symbol. No name in AWS has an angle bracket.
func HasSymbol(name string) bool { return strings.Contains(name, "<") }
