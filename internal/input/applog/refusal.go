// Package applog finds refused AWS calls in a workload's own log. Every SDK wraps AWS's message in words of its own,
// and every logger in a form of its own, so it looks only for that message and a time near it. No other text of a line
// leaves this package.
package applog

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/timetext"
)

// EventName stands in a logged refusal's evidence.
const EventName = "workload log"

// Refusal is a refused call. Its caller, its action and its time may each be missing. Its resource is the log's own,
// until it has been pinned to a loss.
type Refusal struct {
	Caller string
	fact.Denial
	Time timetext.Time
}

// escapes undoes what JSON and CSV do to a message, to whatever depth. A quote ends a name, so it becomes a space.
var escapes = strings.NewReplacer(`\n`, " ", `\t`, " ", `\r`, " ", `\/`, "/", `\u0022`, " ", `\u0027`, " ", `\`, "",
	`"`, " ", `'`, " ")

// withoutCaller matches how SDKs word S3's refusal of another account's caller, which has no ARN: those for Python and
// Go name the operation, and the others do not.
var withoutCaller = regexp.MustCompile(
	`\(AccessDenied\) when calling the (\w+) operation(?: \([^)]*\))?: Access Denied|` +
		`operation error S3: (\w+),.*AccessDenied: Access Denied|AccessDenied\b.*Access Denied|Access Denied \(Service: `)

// Parse reads the refusal in one message, and reports false if it has none.
func Parse(message string) (Refusal, bool) {
	text := escapes.Replace(message)
	if strings.Contains(text, "is not authorized to perform") {
		m := cloudtrail.ParseMessage(text)
		denial := fact.Denial{Action: policy.ActionOf(m.Action), Reason: m.Reason, Layer: m.Layer}
		denial.Resource, denial.ByName = m.Resource, m.ByName
		return Refusal{Caller: m.Principal, Denial: denial}, true
	}
	match := withoutCaller.FindStringSubmatch(text)
	if match == nil {
		return Refusal{}, false
	}
	var refusal Refusal
	if operation := match[1] + match[2]; operation != "" {
		refusal.Action = policy.ActionOf("s3:" + operation)
	}
	return refusal, true
}

// Fact makes a denial of the refusal, or nil if it lacks a caller or an action. The session's name is dropped, since it
// may be a person's. The id comes from what is kept, so one line that is read twice is one fact.
func (r Refusal) Fact() *fact.Fact {
	caller := strings.Clone(fact.PlainARN(r.Caller))
	holder, isHolder := fact.HolderOfARN(caller)
	if !isHolder || r.Action == "" {
		return nil
	}
	arn, _ := fact.ParseARN(caller)
	denial := r.Denial
	denial.Logged, denial.Action, denial.Resource = true, strings.Clone(r.Action), strings.Clone(r.Resource)
	id := sha256.Sum256(fmt.Append(nil, caller, r.Action, r.Time.UTC.UnixNano()))
	f := &fact.Fact{
		ID: fmt.Sprintf("logged-%x", id[:12]), Time: r.Time.UTC, Account: arn.Account, Event: EventName, Op: fact.OpDeny,
		Actor: fact.NewActor(caller, "", ""), Holder: holder, Denial: &denial,
	}
	f.ShortenNames()
	return f
}

// sameCall is how far apart a trail and a workload's log may date one refusal.
const sameCall = time.Minute

// IsInTrail reports whether a logged refusal is among its caller's denials from CloudTrail, and so would count twice.
func IsInTrail(refusal *fact.Fact, denials []*fact.Fact) bool {
	near := fact.Between(denials, refusal.Time.Add(-sameCall), refusal.Time.Add(sameCall))
	return slices.ContainsFunc(near, func(f *fact.Fact) bool { return !f.IsLogged() && f.Refused() == refusal.Refused() })
}
