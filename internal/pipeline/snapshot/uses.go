package snapshot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
)

// IAM's last-accessed data lists only the services that a role may still reach, so after a loss it no longer shows the
// use that matters. It has to be on record before, and this file records it each day. The request's marker is all the
// state that there is: a fact's id comes from its content, so a page that is read twice is stored once.

// Uses reads what one account's roles have used.
type Uses interface {
	// RolesLastUsed returns a page of roles, and the marker of the next, which is empty after the last.
	RolesLastUsed(ctx context.Context, marker string) ([]plan.UsedRole, string, error)
	LastAccessed(account string) plan.UseFinder
}

func (s *Snapshotter) askForUses(ctx context.Context, account string) error {
	if s.Uses == nil {
		return nil
	}
	return s.ask(ctx, Request{Account: account, Uses: true})
}

// advanceUses records pages of roles until time is short, and moves the request's marker on. It reports whether it has
// recorded the last.
func (s *Snapshotter) advanceUses(ctx context.Context, r *Request, now time.Time, hurry func() bool) (bool, error) {
	for {
		next, err := s.recordUses(ctx, *r, now)
		if err != nil {
			return false, err
		}
		r.Marker = next
		if next == "" || hurry() {
			return next == "", nil
		}
	}
}

// recordUses stores a fact for each role on a page that is in use, and gives the next page's marker. Where IAM does not
// give a role's report, its fact has only the time of its last use.
func (s *Snapshotter) recordUses(ctx context.Context, request Request, now time.Time) (string, error) {
	iam := s.Uses(request.Account)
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
		s.Meter.Failure("the record of which services roles use", err, slog.String("account", request.Account))
	}
	for _, role := range roles {
		if _, err := s.Store.AddFact(ctx, factOfUses(role, uses, now)); err != nil {
			return "", err
		}
	}
	return next, nil
}

// factOfUses picks a role's recent uses. It is dated by the latest, so a role that has since been idle gives the
// same fact.
func factOfUses(role plan.UsedRole, all []plan.Use, now time.Time) *fact.Fact {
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
