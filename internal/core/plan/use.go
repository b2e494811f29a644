package plan

import (
	"context"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Use is a sign that a holder has made some call.
type Use struct {
	Account string
	Holder  fact.Holder
	// Service is the prefix of the service's IAM actions, such as sqs.
	// It is empty where it is known only that a role was used.
	Service string
	// Action is a whole IAM action, such as sqs:CreateQueue. It is empty where only the service is known.
	Action string
	// Resource is empty where the source does not name one. ByName is as in access.Request.
	Resource string
	ByName   bool
	// Requester is set where the holder was the call's target: who assumed the role, or used the resource.
	Requester fact.Requester
	// LeftOut means that the use stands for calls of its action with more resources or callers than were kept.
	LeftOut bool

	Last   time.Time
	Source UseSource
	// Evidence is the latest call's record, where the source is a log.
	Evidence finding.Evidence
}

// UseSource says where a Use was learned.
type UseSource string

// The sources, as a sentence names them.
const (
	FromLogs         UseSource = "the logs"
	FromLastAccessed UseSource = "IAM's last-accessed data"
	FromRoleLastUsed UseSource = "IAM's RoleLastUsed"
)

// Principal is a holder to ask about.
type Principal struct {
	Account string
	Holder  fact.Holder
	// ARN has the holder's path where the plan or the snapshot shows it.
	ARN string
}

// UsedRole is a role with the last time that it was assumed, as IAM keeps it.
type UsedRole struct {
	Principal
	Last time.Time
}

// UseFinder tells what some principals have used. It is asked once, after the effects are known, and only about the
// roles and users that lose something. If it fails for some, it returns the rest together with the error.
type UseFinder func(ctx context.Context, principals []Principal) ([]Use, error)
