// Package usage records, each day, what IAM has seen each role use.
//
// IAM's last-accessed data lists only the services that a role may still reach, so after a loss it no longer shows the
// use that matters. It has to be on record before.
package usage

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/pipeline/telemetry"
)

// IAM reads one account.
type IAM interface {
	// RolesLastUsed returns a page of roles, and the marker of the next, which is empty after the last.
	RolesLastUsed(ctx context.Context, marker string) ([]plan.UsedRole, string, error)
	LastAccessed(account string) plan.UseFinder
}

// Queue takes a Request as a message.
type Queue interface {
	Send(ctx context.Context, group, body string) error
}

// Store is the part of the table that the record uses.
type Store interface {
	AddFact(ctx context.Context, f *fact.Fact) (bool, error)
}

// Recorder makes the record.
type Recorder struct {
	Store Store
	IAM   func(account string) IAM
	Queue Queue
	Meter *telemetry.Meter
}

// Request asks for one account's record, from some place on. It is all the state that there is: a fact's id comes from
// its content, so a page that is read twice is stored once.
type Request struct {
	Account string `json:"uses_of"`
	Marker  string `json:"marker,omitempty"`
	Passes  int    `json:"passes,omitempty"`
}

// maxPasses ends a chain of requests before Lambda takes it for a loop, which it does after about 16.
const maxPasses = 12

// Ask queues a request.
func (r *Recorder) Ask(ctx context.Context, request Request) error {
	body, _ := json.Marshal(request) // a request holds nothing that can fail
	return r.Queue.Send(ctx, request.Account, string(body))
}

// Handle records pages of roles until hurry reports that time is short, or IAM throttles it, and then asks for another
// pass.
func (r *Recorder) Handle(ctx context.Context, request Request, now func() time.Time, hurry func() bool) error {
	for {
		next, err := r.recordPage(ctx, request, now())
		switch {
		case err == nil && next == "":
			return nil
		case err == nil:
			request.Marker = next
		case !isThrottled(err):
			return fmt.Errorf("the record of use in %s: %w", request.Account, err)
		}
		if err == nil && !hurry() {
			continue
		}
		request.Passes++
		if request.Passes >= maxPasses {
			return errors.Join(fmt.Errorf("the record of use in %s did not reach every role", request.Account), err)
		}
		return r.Ask(context.WithoutCancel(ctx), request)
	}
}

// recordPage stores a fact for each role on a page that is in use, and gives the next page's marker. Where IAM refuses
// its reports, as it does under an earlier member template, the fact has only the time of the role's last use.
func (r *Recorder) recordPage(ctx context.Context, request Request, now time.Time) (string, error) {
	iam := r.IAM(request.Account)
	roles, next, err := iam.RolesLastUsed(ctx, request.Marker)
	if err != nil {
		return "", err
	}
	roles = slices.DeleteFunc(roles, func(role plan.UsedRole) bool {
		isAWSs := strings.Contains(role.ARN, ":role/aws-service-role/")
		return now.Sub(role.Last) > fact.InUse || role.Holder.IsReserved() || isAWSs
	})
	var principals []plan.Principal
	for _, role := range roles {
		principals = append(principals, role.Principal)
	}
	uses, err := iam.LastAccessed(request.Account)(ctx, principals)
	if isThrottled(err) {
		return "", err
	}
	if err != nil {
		r.Meter.Warn("could not read which services some roles use", "account", request.Account, "reason", err.Error())
	}
	for _, role := range roles {
		if _, err := r.Store.AddFact(ctx, factOf(role, uses, now)); err != nil {
			return "", err
		}
	}
	return next, nil
}

// factOf picks a role's recent uses. It is dated by the latest, so a role that has since been idle gives the same fact.
func factOf(role plan.UsedRole, all []plan.Use, now time.Time) *fact.Fact {
	uses := []fact.Use{{Last: role.Last}}
	for _, u := range all {
		if u.Holder == role.Holder && role.Last.Sub(u.Last) <= fact.InUse {
			uses = append(uses, fact.Use{Service: u.Service, Action: u.Action, Last: u.Last})
		}
	}
	slices.SortFunc(uses, fact.LatestUseFirst)
	content := sha256.Sum256(fmt.Append(nil, role.ARN, uses))
	return &fact.Fact{
		ID: fmt.Sprintf("used-%x", content[:12]), Time: uses[0].Last, Arrived: now, Origin: fact.OriginSnapshot,
		Account: role.Account, Event: "last-accessed data", Op: fact.OpUsed, Holder: role.Holder, Uses: uses,
	}
}

// apiError is an error from an AWS service.
type apiError interface {
	error
	ErrorCode() string
}

// isThrottled reports whether IAM asked us to slow down, or the SDK's backing off used up the time.
func isThrottled(err error) bool {
	api, fromAWS := errors.AsType[apiError](err)
	return fromAWS && strings.Contains(api.ErrorCode(), "Throttl") || errors.Is(err, context.DeadlineExceeded)
}
