package settings

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
)

// The names of an installation's resources all start with its name, so they are stable, and the CLI can find them.

// Queues, by the end of their names.
const (
	ChangesQueue       = "changes"
	DenialsQueue       = "denials"
	DeadLetters        = "dead-letters"
	ForwardDeadLetters = "forward-dead-letters"
	RelayDeadLetters   = "relay-dead-letters"
	EvaluateQueue      = "evaluate.fifo"
	RestoreQueue       = "restore.fifo"
	SearchQueue        = "search.fifo"
	SnapshotQueue      = "snapshot.fifo"
)

// Outlet is a function that takes alerts from the topic to a service. Its queues are named after it.
type Outlet string

// The outlets.
const (
	SlackOutlet     Outlet = "slack"
	PagerDutyOutlet Outlet = "pagerduty"
)

// Outlets lists them all, whether or not they are turned on.
func Outlets() []Outlet { return []Outlet{SlackOutlet, PagerDutyOutlet} }

// Inbox is the queue that subscribes to the topic.
func (o Outlet) Inbox() string { return string(o) }

// Queue is the queue that keeps the outlet's work in order.
func (o Outlet) Queue() string { return o.Inbox() + ".fifo" }

// InboxLetters holds the alerts that did not get from the topic to the Queue.
func (o Outlet) InboxLetters() string { return o.Inbox() + "-" + DeadLetters }

// Letters holds the alerts that could not be sent.
func (o Outlet) Letters() string { return o.InboxLetters() + ".fifo" }

// TextSuffix turns the name or the ARN of the alert topic into that of the topic which carries the alerts as text.
const TextSuffix = "-text"

// Topics, forwarding rules and the StackSet, by the end of their names.
const (
	AlertTopic     = "alerts"
	TextTopic      = AlertTopic + TextSuffix
	MemberStackSet = "members"
	AlarmTopic     = "alarms"
	Forward        = "forward-" // and then the name of a rule for changes
	ForwardDenials = Forward + "denials"
)

// Named is the full name of one of the installation's resources. The table and the bus have just its name.
func (s *Settings) Named(resource string) string { return s.Name + "-" + resource }

// FunctionRole is the name of a function's own role.
func (s *Settings) FunctionRole(function string) string { return s.Named(function + "-function") }

// ReadRole is the role, in each audited account, through which snapshots are taken.
func (s *Settings) ReadRole() string { return s.Named("read") }

// LookupRole is the role through which Holdfast asks CloudFormation who owns a role.
func (s *Settings) LookupRole() string { return s.Named("lookup") }

// RestoreRole is the role through which Holdfast attaches policies.
func (s *Settings) RestoreRole() string { return s.Named("restore") }

// PauseParameter is the SSM parameter that stops automatic restore.
func (s *Settings) PauseParameter() string { return "/" + s.Name + "/restore/paused" }

// MemberVersion identifies the member template that these settings give: its own version, and a digest of the
// settings that a member's roles depend on.
func (s *Settings) MemberVersion() string {
	if s.Restore.Mode == RestoreOff {
		return TemplateVersion
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %q", s.Restore.Mode, s.Restore.Tag, s.Restore.Policies))
	return fmt.Sprintf("%s-%x", TemplateVersion, sum[:4])
}

// MemberWorks reports whether an account with some version of the member template can be audited under these
// settings. An earlier template only forwards less, so what must agree is the digest of the restore settings.
func (s *Settings) MemberWorks(version string) bool {
	number, digest, _ := strings.Cut(version, "-")
	_, wantedDigest, _ := strings.Cut(s.MemberVersion(), "-")
	_, err := strconv.Atoi(number)
	return err == nil && digest == wantedDigest
}

// MemberReadsResources reports whether the read role of some version of the member template may read more than IAM.
func MemberReadsResources(version string) bool {
	const first = 3
	text, _, _ := strings.Cut(version, "-")
	number, _ := strconv.Atoi(text)
	return number >= first
}

// IsReader reports whether an actor is the role through which Holdfast reads an account. What that is refused is
// doctor's to report, and no workload's trouble.
func (s *Settings) IsReader(a fact.Actor) bool {
	arn, _ := fact.ParseARN(a.Principal)
	return strings.EqualFold(arn.Resource, "role/"+s.ReadRole())
}

// DeadLetterQueue is where one kind of dead letter may be, and the audit account's queue that it goes back to.
type DeadLetterQueue struct {
	Name, Region, Target string
	InMembers            bool // every audited account has one
}

// DeadLetterQueues lists them for a stack in a home region. Those of features that are off do not exist.
func (s *Settings) DeadLetterQueues(home string) []DeadLetterQueue {
	all := []DeadLetterQueue{{Name: DeadLetters, Region: home, Target: ChangesQueue}}
	for _, outlet := range Outlets() {
		all = append(all,
			DeadLetterQueue{Name: outlet.InboxLetters(), Region: home, Target: outlet.Inbox()},
			DeadLetterQueue{Name: outlet.Letters(), Region: home, Target: outlet.Inbox()})
	}
	for _, region := range s.AllRegions(home) {
		all = append(all,
			DeadLetterQueue{Name: ForwardDeadLetters, Region: region, Target: ChangesQueue, InMembers: true},
			DeadLetterQueue{Name: RelayDeadLetters, Region: region, Target: ChangesQueue, InMembers: true})
	}
	return all
}
