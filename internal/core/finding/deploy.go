package finding

// Deploy is the operation on a CloudFormation stack that a call was part of. The event's actor is who started it, and
// its FrontEnd is the program that they used. The JSON tags are the stored format.
type Deploy struct {
	Event
	Stack string `json:"stack"`
	// ByTime means that the log does not show which role the stack has, so only its time ties it to the call.
	ByTime bool `json:"by_time,omitempty"`
}

// DeploysShown is how many of the operations that a call may be part of are named and cited.
const DeploysShown = 3
