package settingsfile

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/settings"
)

func TestEachFaultNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: ok1\nwindwos: {}":                              "f:2: windwos: unknown key",
		"windows:\n  gap: 15m\n  flap: soon":                  `f:3: windows.flap: "soon" is not a length of time`,
		"windows:\n  flap_count: 2.5":                         "f:2: windows.flap_count:",
		"denials: perhaps":                                    `f:1: denials: "perhaps" is not true or false`,
		"watch: role/a":                                       "f:1: watch: must be a list",
		"watch: []\nwatch: []":                                "f:2: watch: is given twice",
		"accounts:\n- id: 1\n":                                `f:2: accounts[0].id: "1" is not a twelve-digit`,
		"mutes:\n- kind: gap\n  expires: 2027-01-01":          "f:2: mutes[0].reason: every mute needs a reason",
		"mutes:\n- kind: gap\n  reason: known":                "f:2: mutes[0].expires: every mute needs an expiry",
		"mutes:\n- {reason: r, expires: 2027-01-01}":          "f:2: mutes[0]: needs a kind",
		"restore:\n  mode: auto":                              "f:1: restore.policies: must name at least one",
		"restore:\n  policies: ['arn:aws:iam::aws:policy/*']": "f:2: restore.policies[0]:",
		"restore:\n  deploy_roles: ['role/*']":                "f:2: restore.deploy_roles[0]:",
		"slack:\n  secret: xoxb-123":                          "f:2: slack.secret: looks like the token",
		"windows: {flap: 30d}":                                "f:1: retention.denials: must be at least",
		"name: a\n---\nname: b":                               "f:2: the settings are one YAML document",
		"name: [":                                             "f: yaml: line 1",
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "xoxb-123") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestValuesAreReadAsWrittenAndReachTheFunctionsUnchanged(t *testing.T) {
	s, err := Parse("f", []byte("\ufeffaccounts: [{id: 012345670123, denials: false}]\r\nrestore: {mode: off}\r\nretention: {history: 30d}\r\n"+
		"mutes: [{kind: gap, reason: r, expires: 2027-01-31}]"))
	if err != nil || s.Accounts[0].ID != "012345670123" || s.KeepsDenials("012345670123") || s.Retention.History.D() != 720*time.Hour || s.Windows != settings.Default().Windows {
		t.Fatalf("got %+v, %v", s, err)
	}
	var deployed settings.Settings
	if text, _ := json.Marshal(s); json.Unmarshal(text, &deployed) != nil || !reflect.DeepEqual(*s, deployed) {
		t.Errorf("through JSON: %+v", deployed)
	}
}

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	page, err := os.ReadFile("../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	var walk func(prefix string, v reflect.Value)
	walk = func(prefix string, v reflect.Value) {
		for field, value := range v.Fields() {
			key := prefix + field.Tag.Get("json")
			switch {
			case value.Kind() == reflect.Struct && field.Type.Name() != "Date":
				walk(key+".", value)
			case value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct:
				walk(key+"[].", reflect.New(field.Type.Elem()).Elem())
			default:
				row := "| `" + key + "` |"
				if text, _ := json.Marshal(value.Interface()); !value.IsZero() {
					row += " `" + strings.NewReplacer(`"`, "", ",", ", ").Replace(string(text)) + "`"
				}
				if !strings.Contains(string(page), row) {
					t.Errorf("docs/settings.md has no row %s", row)
				}
			}
		}
	}
	walk("", reflect.ValueOf(settings.Default()))
	for _, doc := range []string{"settings", "deploy", "restore", "alerts"} {
		page, _ := os.ReadFile("../../../docs/" + doc + ".md")
		for _, example := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
			if _, err := Parse(doc+".md", example[1]); err != nil {
				t.Error(err)
			}
		}
	}
}
