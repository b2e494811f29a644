// Package env names what the stack hands to its functions.
package env

// SettingsFile lies beside each function's binary. The environment is too small for the settings.
const SettingsFile = "settings.json"

// The environment variables.
const (
	Name           = "HOLDFAST_NAME"
	Account        = "HOLDFAST_ACCOUNT"
	Table          = "HOLDFAST_TABLE"
	Topic          = "HOLDFAST_TOPIC"
	Bus            = "HOLDFAST_BUS"
	DeadLetters    = "HOLDFAST_DEAD_LETTERS"
	EvaluateQueue  = "HOLDFAST_EVALUATE_QUEUE"
	RestoreQueue   = "HOLDFAST_RESTORE_QUEUE"
	SearchQueue    = "HOLDFAST_SEARCH_QUEUE"
	SnapshotQueue  = "HOLDFAST_SNAPSHOT_QUEUE"
	SlackQueue     = "HOLDFAST_SLACK_QUEUE"
	PagerDutyQueue = "HOLDFAST_PAGERDUTY_QUEUE"
)

// Parameters is the variable that a release's stack sets: JSON with the settings that were given as its parameters.
// A function reads it over the SettingsFile, which was written before they were known.
const Parameters = "HOLDFAST_PARAMETERS"

// GCPercent is each function's GOGC. At Go's default, the SDK's own initialization sets off a collection before the
// first event. GOMEMLIMIT keeps a large job from paying for the slack.
const GCPercent = "300"

// These are for local runs, and the stack never sets them. With Replay set, a function takes the time from
// the Clock key of its invocation's client context, so that old logs play without waiting.
const (
	Replay       = "HOLDFAST_REPLAY"
	Clock        = "holdfast-time"
	SlackAPI     = "HOLDFAST_SLACK_API"
	PagerDutyAPI = "HOLDFAST_PAGERDUTY_API"
)
