package main

import (
	"os"
	"path/filepath"
	"reflect"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
)

// loadSettings reads the file that was asked for. If none was, a folder of events may bring its own, which goes ahead
// of the current folder's.
func (l *local) loadSettings(eventsPath string) (*settings.Settings, error) {
	path := ""
	besideEvents := filepath.Join(eventsPath, settingsfile.DefaultPath)
	if _, err := os.Stat(besideEvents); err == nil {
		if asked := os.Getenv(settingsfile.Variable); asked == "" {
			path = besideEvents
			l.note("using the settings in " + path)
		} else if filepath.Clean(asked) != besideEvents {
			l.note("using the settings in " + asked + ", and not those in " + besideEvents)
		}
	}
	return settingsfile.Load(path)
}

// unusedSetting is a setting that a replay cannot follow.
type unusedSetting struct {
	key, why string
	// reset gives the setting its default.
	reset func(s *settings.Settings)
}

const (
	collectsAll = "the replay collects from every account, region and cluster in the events"
	onlyOnAWS   = "it takes effect only on AWS"
)

// unusedSettings lists them. Any setting that is not here reaches the stack and the functions as it is.
var unusedSettings = []unusedSetting{
	{"organization.id", collectsAll, func(s *settings.Settings) { s.Organization.ID = "" }},
	{"organization.units", collectsAll, func(s *settings.Settings) { s.Organization.Units = nil }},
	{"organization.management_account", onlyOnAWS, func(s *settings.Settings) {
		s.Organization.ManagementAccount = false
	}},
	{"regions", collectsAll, func(s *settings.Settings) { s.Regions = nil }},
	{"clusters", collectsAll, func(s *settings.Settings) { s.Clusters = nil }},
	{"workload_logs", "a replay has no workloads' log groups", func(s *settings.Settings) { s.WorkloadLogs = false }},
	{"alarm_email", "the emulator has no alarms", func(s *settings.Settings) { s.AlarmEmail = nil }},
	{"retention", "nothing expires in a replay", func(s *settings.Settings) {
		s.Retention = settings.Default().Retention
	}},
	{"kms_key", onlyOnAWS, func(s *settings.Settings) { s.KMSKey = "" }},
	{"permissions_boundary", onlyOnAWS, func(s *settings.Settings) { s.PermissionsBoundary = "" }},
	{"existing_table", "the replay starts with an empty table", func(s *settings.Settings) { s.ExistingTable = false }},
	{"protect_table", onlyOnAWS, func(s *settings.Settings) { s.ProtectTable = false }},
	{"snapshot_concurrency", onlyOnAWS, func(s *settings.Settings) {
		s.SnapshotConcurrency = settings.Default().SnapshotConcurrency
	}},
	{"tags", onlyOnAWS, func(s *settings.Settings) { s.Tags = nil }},
}

// settingsToDeploy returns the settings for the emulator, and says where they differ from those that were given.
func (l *local) settingsToDeploy(given *settings.Settings, events []emulator.Event) *settings.Settings {
	for _, warning := range given.Warnings() {
		l.note(warning)
	}
	s := *given
	s.Organization.Exclude = nil // readEvents has left those accounts' events out
	for _, unused := range unusedSettings {
		before := s
		unused.reset(&s)
		if !reflect.DeepEqual(before, s) {
			l.note("the setting " + unused.key + " is not used: " + unused.why)
		}
	}
	deployed := emulator.SettingsFor(&s, events)
	if listsEveryAccount := given.Organization.ID == "" && len(given.Accounts) > 0; listsEveryAccount {
		for _, added := range deployed.Accounts[len(given.Accounts):] {
			l.note("the events of " + added.ID + " are replayed, though it is not under accounts. " +
				"On AWS they would be refused, unless it is the audit account")
		}
	}
	return deployed
}
