package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// everySetting gives each key at the top of the file a value other than its default.
const everySetting = `
name: auditor
organization: {id: o-a1b2c3d4e5, units: [ou-ab12-cdef3456], management_account: true}
accounts: [{id: "210987654321", name: payments}]
regions: [us-west-2]
clusters: [{name: prod}]
denials: false
workload_logs: true
windows: {settle: 2m}
retention: {logs: 30d}
owner_tags: [team]
same_roles: [[role/a, role/b]]
watch: [role/app]
mutes: [{kind: flap, reason: known, expires: 2030-01-01}]
email: oncall@example.com
email_severity: high
alarm_email: alarms@example.com
topic_is_enough: true
summary: {hour: 6}
slack: {secret: slack}
pagerduty: {secret: pagerduty}
restore: {mode: auto, deploy_roles: [role/ci], policies: [arn:aws:iam::aws:policy/ReadOnlyAccess]}
kms_key: arn:aws:kms:eu-west-1:123456789012:key/0f1e2d3c-0000-4000-8000-000000000001
permissions_boundary: boundary
protect_table: true
snapshot_concurrency: 5
tags: {team: security}
`

func byKey(s *settings.Settings) map[string]json.RawMessage {
	var keys map[string]json.RawMessage
	if err := json.Unmarshal(must(json.Marshal(s)), &keys); err != nil {
		panic(err)
	}
	return keys
}

func TestEverySettingIsDeployedOrIsSaidToBeUnused(t *testing.T) {
	given := must(settingsfile.Parse("every", []byte(everySetting)))
	given.ExistingTable = true // no file may have it beside protect_table
	var notes strings.Builder
	l := &local{stderr: &notes}
	deployed, defaults := byKey(l.settingsToDeploy(given, nil)), byKey(new(settings.Default()))
	for key, value := range byKey(given) {
		if slices.Equal(value, defaults[key]) {
			t.Errorf("everySetting lacks %s", key)
		}
		isDeployed := slices.Equal(value, deployed[key])
		isMentioned := strings.Contains(notes.String(), "the setting "+key)
		if isDeployed == isMentioned {
			t.Errorf("%s is deployed: %t; and is said to be unused: %t", key, isDeployed, isMentioned)
		}
	}
}

func TestTheDefaultsNeedNoNote(t *testing.T) {
	var notes strings.Builder
	l := &local{stderr: &notes}
	l.settingsToDeploy(new(settings.Default()), nil)
	if notes.Len() > 0 {
		t.Error(notes.String())
	}
}

func TestAccountsThatTheSettingsLeaveOutAreMentioned(t *testing.T) {
	log := newTrail(t)
	log.call(stackA, "DeleteRole", `{"roleName":"app"}`)
	outsider := stackA
	outsider.Account = "333333333333"
	log.call(outsider, "DeleteRole", `{"roleName":"app"}`)
	for text, want := range map[string]string{
		`organization: {id: o-a1b2c3d4e5, exclude: ["333333333333"]}`: "left out 1 record of 333333333333",
		`accounts: [{id: "210987654321"}]`:                            "the events of 333333333333 are replayed, though",
	} {
		var notes strings.Builder
		l := &local{stderr: &notes}
		given := must(settingsfile.Parse("test", []byte(text)))
		l.settingsToDeploy(given, must(l.readEvents(log.save(""), given)))
		if !strings.Contains(notes.String(), want) {
			t.Errorf("with %s it says: %s", text, &notes)
		}
	}
}

func TestAFolderOfEventsBringsItsSettingsUnlessOthersAreAskedFor(t *testing.T) {
	folder, asked := newTrail(t).save("name: beside"), filepath.Join(t.TempDir(), "asked.yaml")
	if err := os.WriteFile(asked, []byte("name: asked"), 0o600); err != nil {
		t.Fatal(err)
	}
	for variable, want := range map[string]string{"": "beside", asked: "asked"} {
		t.Setenv(settingsfile.Variable, variable)
		var notes strings.Builder
		l := &local{stderr: &notes}
		if s := must(l.loadSettings(folder)); s.Name != want || !strings.Contains(notes.String(), folder) {
			t.Errorf("it took the settings called %s, want %s, and said: %s", s.Name, want, &notes)
		}
	}
}
