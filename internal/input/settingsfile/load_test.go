package settingsfile

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/settings"
)

func TestEachFaultNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"name: ok1\nwindwos: {}":                                "f:2: windwos: unknown key",
		"windows:\n  gap: 15m\n  flap: soon":                    `f:3: windows.flap: "soon" is not a length of time`,
		"windows:\n  flap_count: 2.5":                           "f:2: windows.flap_count:",
		"denials: perhaps":                                      `f:1: denials: "perhaps" is not true or false`,
		"watch: role/a":                                         "f:1: watch: must be a list",
		"watch: []\nwatch: []":                                  "f:2: watch: is given twice",
		"accounts:\n- id: 1\n":                                  `f:2: accounts[0].id: "1" is not a twelve-digit`,
		"mutes:\n- kind: gap\n  expires: 2027-01-01":            "f:2: mutes[0].reason: every mute needs a reason",
		"mutes:\n- kind: gap\n  reason: known":                  "f:2: mutes[0].expires: every mute needs an expiry",
		"mutes:\n- {reason: r, expires: 2027-01-01}":            "f:2: mutes[0]: needs a kind",
		"restore:\n  mode: auto":                                "f:1: restore.policies: must name at least one",
		"restore:\n  policies: ['arn:aws:iam::aws:policy/*']":   "f:2: restore.policies[0]:",
		"restore:\n  deploy_roles: ['role/*']":                  "f:2: restore.deploy_roles[0]:",
		"slack:\n  secret: xoxb-123":                            "f:2: slack.secret: looks like the token",
		"slack: {severity: urgent}":                             "f:1: slack.severity: must be low, medium or high",
		"email: nobody":                                         `f:1: email: "nobody" is not an email address`,
		"email: a@b.io,c@d.io":                                  "f:1: email: give several addresses as a list",
		"email:\n- a@b.io\n- a@b.io":                            "f:3: email[1]: is given twice",
		"email_severity: all":                                   "f:1: email_severity: must be low, medium or high",
		"pagerduty: {region: eu-west-1}":                        "f:1: pagerduty.region: must be us or eu",
		"pagerduty: {routes: [{kinds: [flap]}]}":                "f:1: pagerduty.routes[0].secret: is needed",
		"pagerduty: {routes: [{channel: a}]}":                   "f:1: pagerduty.routes[0].channel: unknown key",
		"pagerduty: {secret: " + strings.Repeat("a1", 16) + "}": "f:1: pagerduty.secret: looks like the integration key",
		"windows: {flap: 30d}":                                  "f:1: retention.denials: must be at least",
		"same_roles: [[role/a]]":                                "f:1: same_roles[0]: needs two roles or more",
		"same_roles: [role/a, role/b]":                          "f:1: same_roles[0]: must be a list",
		"same_roles:\n- [role/a, role/a]":                       "f:2: same_roles[0][1]: is given twice",
		"same_roles:\n- [role/a, 'role/*']":                     "f:2: same_roles[0][1]:",
		"same_roles:\n- [role/a, user/b]":                       "f:2: same_roles[0][1]:",
		"same_roles:\n- [role/a, role/path/b]":                  "f:2: same_roles[0][1]:",
		"name: a\n---\nname: b":                                 "f:2: the settings are one YAML document",
		"name: [":                                               "f: yaml: line 1",
	} {
		_, err := Parse("f", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "xoxb-123") {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestValuesAreReadAsWrittenAndReachTheFunctionsUnchanged(t *testing.T) {
	lines := []string{
		"\ufeffaccounts: [{id: 012345670123, denials: false}]",
		"restore: {mode: off, deploy_roles: &ci [role/ci-old, 'arn:aws:iam::*:role/gha-*']}",
		"same_roles: [*ci]",
		"email: a@example.com",
		"alarm_email: ''",
		"retention: {history: 30d}",
		"mutes: [{kind: gap, reason: r, expires: 2027-01-31}]",
	}
	got, err := Parse("f", []byte(strings.Join(lines, "\r\n")))
	if err != nil {
		t.Fatal(err)
	}
	want := settings.Default()
	want.Accounts = []settings.Account{{ID: "012345670123", Denials: new(false)}}
	want.Restore.DeployRoles = []string{"role/ci-old", "arn:aws:iam::*:role/gha-*"}
	want.SameRoles = [][]string{want.Restore.DeployRoles}
	want.Email = settings.Emails{"a@example.com"}
	want.Retention.History = 30 * settings.Day
	expiry := settings.Date{Time: time.Date(2027, 1, 31, 0, 0, 0, 0, time.UTC)}
	want.Mutes = []settings.Mute{{Kind: "gap", Reason: "r", Expires: expiry}}
	if diff := cmp.Diff(want, *got); diff != "" {
		t.Error(diff)
	}

	text, _ := json.Marshal(got)
	var deployed settings.Settings
	if err := json.Unmarshal(text, &deployed); err != nil || !reflect.DeepEqual(*got, deployed) {
		t.Errorf("through JSON: %+v, %v", deployed, err)
	}
}

func TestAFileThatWouldGrowWithoutBoundIsRefused(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+", ", n) + "]" }
	const tooLarge = "with their aliases written out, the settings are over the limit of 1 MiB"
	for name, test := range map[string]struct{ text, want string }{
		"a list of lists": {"watch: &a " + list("x", 1000) + "\nsame_roles: " + list("*a", 1000), "f:2: " + tooLarge},
		"routes": {
			"slack: {routes: [&r {accounts: " + list("x", 1000) + "}" + strings.Repeat(", *r", 1000) + "]}", tooLarge,
		},
		"one long text":      {"name: &a " + strings.Repeat("x", 100_000) + "\nwatch: " + list("*a", 100), tooLarge},
		"an alias of itself": {"same_roles: &a [*a]", tooLarge},
		"a long file":        {strings.Repeat("# a comment\n", 100_000), "f: the settings are over the limit"},
		"many faults":        {"watch: " + list("[]", 1000), "f: and 950 more faults"},
	} {
		_, err := Parse("f", []byte(test.text))
		if err == nil || !strings.Contains(err.Error(), test.want) || len(err.Error()) > 10_000 {
			t.Errorf("%s: got %.200v, want %q", name, err, test.want)
		}
	}
}

func TestThousandsOfAccountsAreWithinTheLimit(t *testing.T) {
	text := []byte("accounts:\n")
	for i := range 5000 {
		text = fmt.Appendf(text, "  - id: '%012d'\n    name: team-%[1]d-production\n", i)
	}
	if s, err := Parse("f", text); err != nil || len(s.Accounts) != 5000 {
		t.Errorf("got %v", err)
	}
}

// manualRows lists how the manual's row for each setting starts: with its key, and its default if it has one.
func manualRows(prefix string, section reflect.Value) []string {
	var rows []string
	for field, value := range section.Fields() {
		key := prefix + field.Tag.Get("json")
		switch {
		case value.Kind() == reflect.Struct && field.Type.Name() != "Date":
			rows = append(rows, manualRows(key+".", value)...)
		case value.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct:
			rows = append(rows, manualRows(key+"[].", reflect.New(field.Type.Elem()).Elem())...)
		case value.IsZero():
			rows = append(rows, "| `"+key+"` |")
		default:
			text, _ := json.Marshal(value.Interface())
			asYAML := strings.NewReplacer(`"`, "", ",", ", ").Replace(string(text))
			rows = append(rows, "| `"+key+"` | `"+asYAML+"`")
		}
	}
	return rows
}

func readManual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile("../../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheManualListsEverySettingWithItsDefault(t *testing.T) {
	page := readManual(t, "settings.md")
	for _, row := range manualRows("", reflect.ValueOf(settings.Default())) {
		if !strings.Contains(page, row) {
			t.Errorf("docs/settings.md has no row %s", row)
		}
	}
}

func TestTheManualsExamplesAreValid(t *testing.T) {
	yamlBlock := regexp.MustCompile("(?s)```yaml\n(.*?)```")
	for _, page := range []string{"settings.md", "deploy.md", "organization.md", "restore.md", "alerts.md"} {
		for _, example := range yamlBlock.FindAllStringSubmatch(readManual(t, page), -1) {
			if _, err := Parse(page, []byte(example[1])); err != nil {
				t.Error(err)
			}
		}
	}
}
