package logfile

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
)

func record(id string) string {
	return `{"eventVersion":"1.10","eventTime":"2026-03-02T09:00:00Z","eventSource":"iam.amazonaws.com",` +
		`"eventName":"DetachRolePolicy","requestParameters":{"roleName":"wéb"},"eventID":"` + id + `"}`
}

func audit(id string) string {
	return `{"kind":"Event","auditID":"` + id + `","verb":"get","requestReceivedTimestamp":"2026-03-02T09:00:00.120000Z"}`
}

const authenticator = `time="2026-03-02T09:00:00Z" level=warning msg="access denied"`

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func indent(text string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(text), "", "  ")
	return out.String()
}

func zip(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(zip(text))) }

func wide(text string, order unicode.Endianness, mark unicode.BOMPolicy) string {
	out, _ := unicode.UTF16(order, mark).NewEncoder().String(text)
	return out
}

func payload(lines ...string) string {
	var events []string
	for _, line := range lines {
		events = append(events, `{"id":"1","timestamp":1772442000000,"message":`+quote(line)+`}`)
	}
	return `{"logEvents":[` + strings.Join(events, ",") + `],` +
		`"logGroup":"/aws/eks/prod/cluster","messageType":"DATA_MESSAGE","owner":"123456789012"}`
}

// outcome is what reading an input gave. Each record is there as its id.
type outcome struct {
	Summary
	ids     string
	entries []Entry
	err     error
}

func (o outcome) problems() string { return fmt.Sprint(errors.Join(o.Problems...)) }

func readFrom(src io.Reader) outcome {
	var o outcome
	var ids []string
	o.Summary, o.err = new(Reader).Read(src, func(e *Entry) error {
		var id struct{ EventID, AuditID string }
		if json.Unmarshal(slices.Concat(e.CloudTrail, e.Kube), &id) != nil {
			id.AuditID = "text"
		}
		kept := *e
		kept.CloudTrail, kept.Kube = slices.Clone(e.CloudTrail), slices.Clone(e.Kube)
		kept.Record, kept.Verb, kept.Time = nil, "", ""
		ids, o.entries = append(ids, id.EventID+id.AuditID), append(o.entries, kept)
		return nil
	})
	o.ids = strings.Join(ids, " ")
	return o
}

func read(text string) outcome { return readFrom(strings.NewReader(text)) }

// forms holds the records a and b in each form that is JSON underneath.
func forms() map[string]string {
	a, b := record("a"), record("b")
	trail := `{"Records":[` + a + `,` + b + `]}`
	envelope := func(r string) string { return `{"detail":` + r + `,"account":"123456789012","source":"aws.iam"}` }
	lookup := indent(`{"Events":[{"EventId":"x","EventName":"y","CloudTrailEvent":` + quote(a) + `},` +
		`{"CloudTrailEvent":` + quote(b) + `}],"NextToken":"z"}`)
	lines := payload(audit("a"), audit("b"))
	control := `{"messageType":"CONTROL_MESSAGE","logEvents":[{"message":"CWL CONTROL MESSAGE"}]}`
	return map[string]string{
		"Records":                  trail,
		"Records among other keys": `{"a":[{}],"Records":[` + a + `],"b":1,"Records":[` + b + `],"c":null}`,
		"indented, with CRLF":      strings.ReplaceAll(indent(trail), "\n", "\r\n"),
		"array":                    "[" + a + " , " + b + "]\n",
		"lines":                    a + "\n\n" + b + "\n",
		"files joined by jq -s":    `[{"Records":[` + a + `],"x":1},[[],[` + b + `]]]`,
		"lines with commas":        a + ",\n" + b,
		"run together":             a + b,
		"envelopes":                envelope(a) + "\n" + envelope(b),
		"array of envelopes":       "[" + envelope(a) + "," + envelope(b) + "]",
		"lookup-events":            lookup,
		"UTF-16":                   wide(lookup, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, big-endian":       wide(lookup, unicode.BigEndian, unicode.UseBOM),
		"byte-order marks":         byteOrderMark + a + "\n" + byteOrderMark + b,
		"gzip":                     zip(trail),
		"gzip twice":               zip(zip(trail)),
		"gzip of UTF-16":           zip(wide(trail, unicode.LittleEndian, unicode.UseBOM)),
		"concatenated gzip":        zip(`{"Records":[`+a+`]}`) + zip(`{"Records":[]}`) + zip(`{"Records":[`+b+`]}`),
		"trail in CloudWatch Logs": payload(a, b),
		"audit lines":              audit("a") + "\r\n" + audit("b"),
		"audit event list":         `{"kind":"EventList","items":[` + audit("a") + `,` + audit("b") + `]}`,
		"payload":                  indent(lines),
		"payload in gzip":          zip(lines),
		"payloads in base64":       encode(payload(audit("a"))) + "\n" + encode(payload(audit("b"))+" ") + "\n",
		"payload in a string":      quote(encode(lines)),
		"Lambda event":             `{"awslogs":{"data":"` + encode(lines) + `"}}`,
		"after a control message":  control + lines,
		"filter-log-events": `{"events":[{"timestamp":1,"message":` + quote(audit("a")) + `,"eventId":"1"},{"message":` +
			quote(audit("b")) + `}],"searchedLogStreams":[]}`,
		"export to S3 and tail": "2026-03-02T09:00:00.120Z " + audit("a") +
			"\n2026-03-02T09:00:00.120000+00:00 kube-apiserver-audit-1 " + audit("b"),
	}
}

func TestEveryFormGivesItsRecords(t *testing.T) {
	for name, text := range forms() {
		for _, src := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got := readFrom(src); got.ids != "a b" || got.err != nil || len(got.Problems)+got.Foreign > 0 {
				t.Errorf("%s: read %q, with error %v and %+v", name, got.ids, got.err, got.Summary)
			}
		}
	}
}

func TestEntriesKeepWhatWrappedThem(t *testing.T) {
	got := read(`{"account":"111111111111","detail":` + record("a") + "}\n" +
		payload(audit("b"), authenticator) + "\n" + authenticator)
	log := kubeaudit.Log{Account: "123456789012", Cluster: fact.Cluster{Name: "prod"}}
	logged := time.UnixMilli(1772442000000)
	want := []Entry{
		{CloudTrail: []byte(record("a")), EnvelopeAccount: "111111111111"},
		{Kube: []byte(audit("b")), Log: log, Logged: logged},
		{Kube: []byte(authenticator), Log: log, Logged: logged},
		{Kube: []byte(authenticator)},
	}
	if diff := cmp.Diff(want, got.entries); diff != "" {
		t.Error(diff)
	}
}

func TestOtherFilesAreNotLogs(t *testing.T) {
	for name, text := range map[string]string{
		"empty":      "",
		"Markdown":   "# Source\n\n| Event name | Event time |\n|---|---|\n",
		"link":       "[the guide](guide.md)\n",
		"digest":     zip(`{"awsAccountId":"123456789012","digestStartTime":"2026-03-02T09:00:00Z","logFiles":[]}`),
		"Insights":   `{"Records":[{"eventVersion":"1.08","insightDetails":{"eventName":"x"}}]}`,
		"other JSON": `{"items":[{"kind":"Pod"}]}`,
		"not JSON":   `{ // settings` + "\n}",
		"an example": "For example:\n    " + record("a") + "\n",
		"other CSV":  "name,time\na,b\n",
		"other log":  "2026-03-02T09:00:00Z INFO started\n",
		"zip":        "PK\x03\x04",
		"endless":    zip(zip(zip(zip(zip(zip(zip(record("a")))))))),
	} {
		err := Each(strings.NewReader(text), func(Entry) error { return errors.New("visited") })
		if !errors.Is(err, ErrNotALog) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestALogMayBeEmptyAndARecordBare(t *testing.T) {
	for text, want := range map[string]int{
		`{"Records":[]}`:                   0,
		`{"Events": [ ]}`:                  0,
		`{"Records":[{},{"eventName":5}]}`: 2,
	} {
		if got := read(text); got.err != nil || len(got.Problems) > 0 || len(got.entries) != want {
			t.Errorf("%s: got %d records, %v, %s", text, len(got.entries), got.err, got.problems())
		}
	}
}

func TestDamageIsPlacedAndTheRestIsRead(t *testing.T) {
	a, b, c := record("a"), record("b"), record("c")
	broken := strings.Replace(b, `"roleName":`, `"roleName"=`, 1)
	beforeValue, _, _ := strings.Cut(b, `{"roleName`)
	packed := zip(a + "\n" + b)
	lookup := `{"Events":[{"CloudTrailEvent":` + quote(a[:40]) + `},{"CloudTrailEvent":` + quote(b) + `}]}`
	for name, test := range map[string]struct{ text, ids, problem string }{
		"cut in a record": {
			`{"Records":[` + a + "," + b[:40], "a", fmt.Sprintf("line 1, byte %d: the input is cut short", 12+len(a)+1+40+1),
		},
		"cut after a record": {`{"Records":[` + a, "a", "cut short"},
		"cut after the list": {`{"Records":[` + a + "]", "a", "cut short"},
		"cut at the start":   {a[:30], "", "line 1, byte 31: the input is cut short"},
		"corrupt in a list": {
			`{"Records":[` + a + "," + broken + "," + c + "]}", "a c", `the JSON is corrupt: unexpected "="`,
		},
		"corrupt first name": {
			`{"Records":[` + a[:5] + a[20:] + "," + b + "]}", "b", "line 1, byte 20: the JSON is corrupt",
		},
		"corrupt, indented": {strings.Replace(indent("["+a+","+b+","+c+"]"), `"b"`, `b"`, 1), "a c", "line 20, "},
		"no comma":          {"[" + a + b + "]", "a b", `unexpected "{"`},
		"corrupt line":      {a + "\n" + broken + "\n" + c, "a c", "line 2, "},
		"corrupt last line": {a + "\n" + broken, "a", "no record was found after it"},
		"cut line": {
			a + "\n" + beforeValue + "\n" + c, "a c",
			fmt.Sprintf("line 2, byte %d: the line is cut short", len(a+beforeValue)+2),
		},
		"cut audit line":     {audit("a")[:40] + "\n" + audit("b"), "text b", "line 1, byte 41: the line is cut short"},
		"headless":           {a[40:] + "\n" + b, "b", "line 1, byte 1: "},
		"cut file, then one": {`{"Records":[` + a + "," + b[:40] + "\n" + `{"Records":[` + c + "]}", "a c", "line 1, "},
		"text among lines":   {a + "\nConnection closed\x1b[2J\n" + b, "a b", `"Connection closed\x1b[2J" is not a record`},
		"gzip with no end":   {packed[:len(packed)-4], "a b", "cut short"},
		"gzip with no body":  {packed[:5], "", "cut short"},
		"gzip of noise":      {zip("noise")[:25], "", "cut short"},
		"wrong checksum":     {packed[:len(packed)-8] + "12345678", "a b", "the compressed data is corrupt (wrong checksum)"},
		"cut wrapped record": {lookup, "b", "CloudTrailEvent does not hold"},
		"bad base64":         {`{"awslogs":{"data":"H4sI!!!!"}}`, "", "the base64 is corrupt"},
		"too deep":           {a + `{"eventName":` + strings.Repeat("[", 1<<20), "a", "the limit of 10000 levels"},
		"rows within rows": {
			a + strings.Repeat(`{"eventName":"x","in":`, 50) + b + strings.Repeat("}", 50), "a", "inside more than 8 others",
		},
		"only brackets": {a + strings.Repeat("[", 1<<20), "a", "deeper than the limit"},
		"too large":     {a + `{"eventName":"` + strings.Repeat("x", MaxRecord) + `"}`, "a", "over the limit of 16 MiB"},
	} {
		got := read(test.text)
		placed := len(got.Problems) == 1 && strings.Contains(got.problems(), test.problem)
		if got.err != nil || got.ids != test.ids || !placed {
			t.Errorf("%s: read %q with error %v and problems %q; want %q and %q",
				name, got.ids, got.err, got.problems(), test.ids, test.problem)
		}
	}
}

func TestAFileOfDamageIsGivenUp(t *testing.T) {
	got := read(record("a") + strings.Repeat("\nnoise", 1000))
	if len(got.Problems) != maxProblems+1 || !strings.Contains(got.problems(), "the rest was not read") {
		t.Errorf("got %s", got.problems())
	}
}

func TestAnAuditEventCutByCloudWatchIsANote(t *testing.T) {
	if got := read(payload(audit("a")[:40])); len(got.entries) != 1 || len(got.Notes) != 1 || len(got.Problems) > 0 {
		t.Errorf("got %d records and %+v", len(got.entries), got.Summary)
	}
}

func TestEachStopsAtTheRequestersErrorAndReturnsDamage(t *testing.T) {
	stop, visits := errors.New("stop"), 0
	err := Each(strings.NewReader(forms()["Records"]), func(Entry) error {
		visits++
		return stop
	})
	if !errors.Is(err, stop) || visits != 1 {
		t.Errorf("got %v after %d visits", err, visits)
	}
	if err := Each(strings.NewReader(record("a")[:50]), func(Entry) error { return nil }); !errors.Is(err, errCutShort) {
		t.Errorf("got %v", err)
	}
}

func TestALongListStreamsThroughOneWindow(t *testing.T) {
	n := 5 * longInput / 4 / len(record("a"))
	text := `{"Records":[` + strings.Repeat(record("a")+",\n", n) + record("b")[:9]
	var reader Reader
	records := 0
	summary, _ := reader.Read(strings.NewReader(zip(text)), func(e *Entry) error {
		records++
		if string(e.CloudTrail) != record("a") || reader.Position().Line != int64(records) {
			t.Fatalf("record %d, at %s, is %s", records, reader.Position(), e.CloudTrail)
		}
		return nil
	})
	want := fmt.Sprintf("[line %d, byte %d: the input is cut short]", n+1, len(text)+1)
	if records != n || len(reader.in.buf) != windowSize || fmt.Sprint(summary.Problems) != want {
		t.Errorf("read %d records through %d bytes, with problems %v", records, len(reader.in.buf), summary.Problems)
	}
}

func TestALongGzipThatIsCutShortSaysSo(t *testing.T) {
	n := 5 * longInput / 4 / len(record("a"))
	packed := zip(strings.Repeat(record("a")+"\n", n))
	got := read(packed[:len(packed)-4])
	if len(got.entries) != n || !strings.Contains(got.problems(), "the input is cut short") {
		t.Errorf("read %d of %d records, with problems %s", len(got.entries), n, got.problems())
	}
}

func TestEveryCutOfALogIsReported(t *testing.T) {
	all := forms()
	for name, known := range map[string]string{
		"Records": `"Records"`, "run together": `"eventVersion"`, "lookup-events": `"CloudTrailEvent"`,
		"payload": `"logEvents"`, "Lambda event": `"awslogs"`, "audit event list": `"auditID"`,
	} {
		text := all[name]
		for cut := strings.Index(text, known) + len(known); cut < len(text); cut++ {
			if got := read(text[:cut]); len(got.Problems) == 0 && !json.Valid([]byte(text[:cut])) {
				t.Fatalf("%s: %q gives no problem, and the error %v", name, text[:cut], got.err)
			}
		}
	}
}

func TestARecordMayBeLargerThanTheWindow(t *testing.T) {
	large := strings.Replace(record("b"), "wéb", strings.Repeat("x", 5*windowSize), 1)
	got := read(zip("[" + record("a") + "," + large + "," + record("c") + "]"))
	if got.ids != "a b c" || len(got.Problems) > 0 {
		t.Errorf("read %q with problems %s", got.ids, got.problems())
	}
}

// exercise reads any input, and checks what must hold of every record in it.
func exercise(t *testing.T, reader *Reader, data []byte) {
	t.Helper()
	summary, err := reader.Read(bytes.NewReader(data), func(e *Entry) error {
		if e.CloudTrail == nil {
			_, _ = e.Log.Parse(e.Kube, e.Logged)
			return nil
		}
		if !json.Valid(e.CloudTrail) {
			t.Fatalf("passed on %q", e.CloudTrail)
		}
		checkRecord(t, e)
		if r, err := cloudtrail.Decode(e.CloudTrail); err == nil {
			_, _ = r.Facts()
		}
		return nil
	})
	if err != nil && !errors.Is(err, ErrNotALog) || len(summary.Problems) > maxProblems+2 {
		t.Fatalf("got %v and %d problems", err, len(summary.Problems))
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range forms() {
		f.Add([]byte(text))
	}
	var reader Reader
	f.Fuzz(func(t *testing.T, data []byte) { exercise(t, &reader, data) })
}
