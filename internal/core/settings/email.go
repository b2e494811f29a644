package settings

import (
	"slices"

	"holdfast/internal/core/finding"
)

// Emails is a list of email addresses. In the file, one address may stand for a list of one.
type Emails []string

// NoSeverity is the severity attribute of an email that is no alert, such as the daily summary.
const NoSeverity = "none"

// AlarmEmails lists who hears Holdfast's own alarms.
func (s *Settings) AlarmEmails() Emails {
	if len(s.AlarmEmail) > 0 {
		return s.AlarmEmail
	}
	return s.Email
}

// EmailedSeverities lists the severities of the alerts that go out by email, the lowest first.
func (s *Settings) EmailedSeverities() []finding.Severity {
	all := []finding.Severity{finding.Low, finding.Medium, finding.High}
	return slices.DeleteFunc(all, func(severity finding.Severity) bool { return severity.Rank() < s.EmailSeverity.Rank() })
}
