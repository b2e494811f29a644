package logfile

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

const policyARN = "arn:aws:iam::aws:policy/ReadOnlyAccess"

func table(comma rune, rows ...[]string) string {
	var out strings.Builder
	w := csv.NewWriter(&out)
	w.Comma = comma
	_ = w.WriteAll(rows)
	return out.String()
}

func resources(pairs ...string) string {
	var list []string
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, `{"resourceType":"AWS::`+pair[0]+`","resourceName":"`+pair[1]+`"}`)
	}
	return "[" + strings.Join(list, ",") + "]"
}

var consoleHeader = []string{
	"User name", "Event time", "Event source", "Event name", "AWS region",
	"User agent", "Error code", "Resources", "Event ID", "Recipient Account Id",
}

func consoleRow(name, touched string) []string {
	return []string{
		"run-1", "2026-03-02T09:10:04Z", "iam.amazonaws.com", name, "us-east-1",
		"[Pulumi/1.0]", "", touched, "a", "123456789012",
	}
}

func detachRow() []string {
	return consoleRow("DetachRolePolicy", resources("IAM::Policy", policyARN, "IAM::Role", "web"))
}

func detach() *fact.Fact {
	return &fact.Fact{
		ID: "a", Time: time.Date(2026, 3, 2, 9, 10, 4, 0, time.UTC), Account: "123456789012", Event: "DetachRolePolicy",
		Op: fact.OpRemove, Holder: "role/web", Grant: policyARN, Actor: fact.Actor{Principal: "run-1", Tool: fact.Pulumi},
	}
}

func (o outcome) facts(t *testing.T) []*fact.Fact {
	t.Helper()
	var all []*fact.Fact
	for _, e := range o.entries {
		r, err := cloudtrail.Decode(e.CloudTrail)
		if err != nil {
			t.Fatal(err)
		}
		facts, err := r.Facts()
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, facts...)
	}
	return all
}

func expectFacts(t *testing.T, name string, got outcome, want ...*fact.Fact) {
	t.Helper()
	if diff := cmp.Diff(want, got.facts(t)); diff != "" || got.err != nil || len(got.Problems) > 0 {
		t.Errorf("%s: error %v, problems %s\n%s", name, got.err, got.problems(), diff)
	}
}

func TestConsoleCSVHoweverItWasSaved(t *testing.T) {
	plain := table(',', consoleHeader, detachRow())
	for name, text := range map[string]string{
		"plain":              plain,
		"semicolons and BOM": byteOrderMark + table(';', consoleHeader, detachRow()),
		"tabs in UTF-16":     wide(table('\t', consoleHeader, detachRow()), unicode.LittleEndian, unicode.UseBOM),
		"CRLF":               strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(plain, "\n", "\r"),
		"under a title":      "sep=,\nIncident 12\n\n" + plain,
		"empty rows":         plain + "\n,,,,,,,,,\n",
		"header repeated":    table(',', consoleHeader) + byteOrderMark + plain,
		"empty column":       strings.ReplaceAll(plain, "\n", ",\n"),
		"gzip":               zip(plain),
		"time with a zone":   strings.Replace(plain, "2026-03-02T09:10:04Z", "2026-03-02 10:10:04+01:00", 1),
	} {
		got := read(text)
		expectFacts(t, name, got, detach())
		if len(got.Notes) != 2 || !got.entries[0].Partial {
			t.Errorf("%s: the export's limits are not given: %q", name, got.Notes)
		}
	}
}

func TestACreatedRoleIsListedThreeTimes(t *testing.T) {
	names := []string{"web", "AROAPN22UAJ2BAYCX3LEQ", "arn:aws:iam::123456789012:role/apps/web"}
	for i := range names {
		touched := resources("IAM::Role", names[i], "IAM::Role", names[(i+1)%3], "IAM::Role", names[(i+2)%3])
		if got := read(table(',', consoleHeader, consoleRow("CreateRole", touched))).facts(t); got[0].Holder != "role/web" {
			t.Errorf("%s: got %s", touched, got[0].Holder)
		}
	}
}

func TestThe2020Layout(t *testing.T) {
	row := func(name, touched string) []string {
		return []string{"a", "2020-05-08, 01:25:16 PM", "run-1", name, "", touched}
	}
	got := read(table(',', strings.Split("Event ID,Event time,User name,Event name,Error code,Resources", ","),
		row("DetachRolePolicy", resources("IAM::Role", "web", "IAM::Policy", policyARN)),
		row("DeleteCluster", resources("ECS::Cluster", "prod"))))
	want := detach()
	want.Time, want.Account, want.Actor.Tool = time.Date(2020, 5, 8, 13, 25, 16, 0, time.UTC), "", fact.UnknownTool
	want.Actor.NoAgent = true
	expectFacts(t, "2020", got, want)
	for _, word := range []string{"read as UTC", "--account", "user agents"} {
		if !strings.Contains(strings.Join(got.Notes, " "), word) {
			t.Errorf("no note says %q: %q", word, got.Notes)
		}
	}
}

func athena(identity, parameters string) string {
	header := []string{
		"useridentity", "eventtime", "eventsource", "eventname", "useragent",
		"errorcode", "requestparameters", "eventid", "recipientaccountid",
	}
	row := []string{
		identity, "2026-03-02T09:10:04Z", "iam.amazonaws.com", "DetachRolePolicy", "Pulumi/1.0",
		"", parameters, "a", "123456789012",
	}
	return table(',', header, row)
}

const athenaIdentity = "{type=AssumedRole, arn=arn:aws:sts::123456789012:assumed-role/ci/a=b,c, invokedby=null, " +
	"sessioncontext={attributes={}, sessionissuer={type=Role, arn=arn:aws:iam::123456789012:role/ci}, " +
	"webidfederationdata=null}}"

func TestAthenaCSV(t *testing.T) {
	want := detach()
	want.Actor.Principal, want.Actor.Session = "arn:aws:iam::123456789012:role/ci", "a=b,c"
	for _, parameters := range []string{
		`{"roleName":"web","policyArn":"` + policyARN + `"}`,
		"{roleName=web, policyArn=" + policyARN + "}",
	} {
		got := read(athena(athenaIdentity, parameters))
		expectFacts(t, parameters, got, want)
		if len(got.Notes) > 0 {
			t.Errorf("Athena's export lacks nothing, and got %q", got.Notes)
		}
	}
}

func TestLeadingZerosArePutBack(t *testing.T) {
	got := read(strings.Replace(table(',', consoleHeader, detachRow()), "123456789012", "3456789012", 1))
	account := got.facts(t)[0].Account
	if account != "003456789012" || !strings.Contains(strings.Join(got.Notes, " "), "leading zeros") {
		t.Errorf("got %s and %q", account, got.Notes)
	}
}

func TestRoundedSessionNamesAreANote(t *testing.T) {
	got := read(strings.Replace(table(',', consoleHeader, detachRow()), "run-1", "1.7724E+18", 1))
	if !strings.Contains(strings.Join(got.Notes, " "), "rounded the session names") {
		t.Errorf("got %q", got.Notes)
	}
}

func TestDamagedCSV(t *testing.T) {
	plain := "Title\n" + table(',', consoleHeader, detachRow(), detachRow())
	for name, test := range map[string]struct {
		text    string
		records int
		problem string
	}{
		"rounded account": {
			strings.ReplaceAll(plain, "123456789012", "1.23457E+11"), 2,
			`line 3: a spreadsheet turned the account id into "1.23457E+11"`,
		},
		"cut account": {plain[:len(plain)-8], 2, `line 4: the account id "12345" is not twelve digits`},
		"ambiguous date": {
			strings.Replace(plain, "2026-03-02T09:10:04Z", "3/2/2026 9:10", 1), 1, `line 3: the event time "3/2/2026 9:10"`,
		},
		"not a call": {
			strings.Replace(plain, "DetachRolePolicy", "Detach\x1b[0m", 1), 1, `line 3: the event name "Detach\x1b[0m"`,
		},
		"column deleted": {strings.Replace(plain, "Event name,", "", 1), 0, "line 2: the export needs both"},
		"cut in a cell":  {plain[:len(plain)-40], 1, "line 4: the row is cut short"},
		"cut after one":  {plain[:len(plain)-16], 1, "line 4: the row has 8 columns and the header has 10"},
		"bad resources":  {strings.Replace(plain, "[{", "[", 1), 1, "line 3: the Resources column"},
		"bad struct":     {athena("{type=AssumedRole, arn=", "{}"), 0, "line 2: useridentity: neither JSON nor"},
		"deep struct":    {athena(strings.Repeat("{a=", MaxDepth+1), "{}"), 0, "deeper than the limit"},
		"endless row":    {plain + `"` + strings.Repeat("x", MaxRecord+1<<16), 2, "line 5: a record is over the limit"},
	} {
		got := read(test.text)
		if len(got.entries) != test.records || len(got.Problems) != 1 || !strings.Contains(got.problems(), test.problem) {
			t.Errorf("%s: got %d records and %q", name, len(got.entries), got.problems())
		}
	}
}

func FuzzCSV(f *testing.F) {
	for _, text := range []string{
		table(',', consoleHeader, detachRow()),
		table(';', consoleHeader, detachRow()),
		athena(athenaIdentity, `{"a":1}`),
	} {
		header, rows, _ := strings.Cut(text, "\n")
		f.Add(header, rows)
	}
	var reader Reader
	f.Fuzz(func(t *testing.T, header, rows string) { exercise(t, &reader, []byte(header+"\n"+rows)) })
}
