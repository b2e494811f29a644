package fact

// Operations on CloudFormation's stacks. Their facts have the stack's name in Stack and its ARN, without the id, in
// HolderARN. Policy is the role that CloudFormation was told to use, if the call names one.
const (
	// OpDeploy began to create, update, roll back or delete a stack. Version is the ARN of the change set that it
	// executes, if it gives one, and Stack may then be empty.
	OpDeploy Op = "deploy"
	// OpChangeSet made the change set whose ARN is Version. The call that executes one does not repeat its role.
	OpChangeSet Op = "change-set"
)

// CloudFormationService is CloudFormation as a trust policy names it, and as a record names its source.
const CloudFormationService = "cloudformation.amazonaws.com"

// IsStackOperation reports whether the fact is a call to CloudFormation.
func (f *Fact) IsStackOperation() bool { return f.Op == OpDeploy || f.Op == OpChangeSet }

// HasServiceRole reports whether CloudFormation made a call as a stack's service role. For a stack with none it calls
// as whoever started the operation.
func (a Actor) HasServiceRole() bool {
	return a.Tool == CloudFormation && a.Session == "AWSCloudFormation"
}
