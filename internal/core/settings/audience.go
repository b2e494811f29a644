package settings

import "fmt"

// Silence is a kind of message that the settings send to nobody: it is published to its topic, and goes no further.
type Silence struct {
	// What is "alerts" or "alarms", and Topic is the full name of their topic.
	What, Topic string
	// keys are the settings, any one of which would send them to someone.
	keys string
}

// Silences lists the alerts if they have no email, Slack or PagerDuty, and the alarms if they have no email. Slack and
// PagerDuty do not count for alarms, since they are reached through the functions that the alarms watch.
func (s *Settings) Silences() []Silence {
	var silences []Silence
	alertsAreHeard := len(s.Email) > 0 || s.Slack.IsOn() || s.PagerDuty.Routing().IsOn()
	if !alertsAreHeard {
		silences = append(silences, Silence{"alerts", s.Named(AlertTopic), "email, slack.secret or pagerduty.secret"})
	}
	if len(s.AlarmEmails()) == 0 {
		silences = append(silences, Silence{"alarms", s.Named(AlarmTopic), "alarm_email or email"})
	}
	return silences
}

// Problem says what is wrong, as a clause.
func (s Silence) Problem() string { return "Holdfast's " + s.What + " would reach nobody" }

// Fix says what to set, in whole sentences.
func (s Silence) Fix() string {
	return fmt.Sprintf("Set %s. If you subscribe to the topic %s yourself, set topic_is_enough: true.", s.keys, s.Topic)
}
