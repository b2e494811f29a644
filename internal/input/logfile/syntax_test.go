package logfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"holdfast/internal/input/cloudtrail"
)

type failer interface{ Fatalf(string, ...any) }

// checkSkim holds the fast path to the plain decoder.
func checkSkim(t failer, e *Entry) {
	var r cloudtrail.Record
	_ = json.Unmarshal(e.CloudTrail, &r) // a field of the wrong type stays empty
	s := e.Skim
	skimmed := []string{
		string(s.Time), string(s.Name), string(s.Source), string(s.ErrorCode), string(s.Account), string(s.Region),
	}
	decoded := []string{r.EventTime, r.EventName, r.EventSource, r.ErrorCode, r.RecipientAccountID, r.AWSRegion}
	if diff := cmp.Diff(decoded, skimmed); diff != "" {
		t.Fatalf("the skim of %s differs from its decoding:\n%s", e.CloudTrail, diff)
	}
	want, wantErr := cloudtrail.Decode(e.CloudTrail)
	if record, err := e.Record(); !reflect.DeepEqual(record, want) || (err == nil) != (wantErr == nil) {
		t.Fatalf("%s gives %+v and %v, and the plain decoder %+v and %v", e.CloudTrail, record, err, want, wantErr)
	}
	if cloudtrail.MayMatter(s.Source, s.Name, s.ErrorCode) != r.Relevant() {
		t.Fatalf("the skim and the decoder differ on whether %s is relevant", e.CloudTrail)
	}
}

// checkSyntax holds the syntax check to encoding/json's.
func checkSyntax(t failer, text []byte) {
	text = append(bytes.TrimLeft(slices.Clone(text), " \t\r\n"), ' ') // the space ends a number
	var o outline
	n, v := o.read(text, false)
	if got := v == whole && skipSpace(text, n) == len(text); v != tooDeep && got != json.Valid(text) {
		t.Fatalf("%q: status %d at %d, and encoding/json disagrees", text, v, n)
	}
}

// writer spells JSON in every way that the grammar allows.
type writer struct {
	*rapid.T
	tidy bool // no space and few escapes, as CloudTrail writes it
}

func (w writer) pick(choices ...string) string { return rapid.SampledFrom(choices).Draw(w.T, "choice") }

func (w writer) space() string {
	if w.tidy {
		return ""
	}
	return w.pick("", "", " ", "\r\n\t ")
}

func (w writer) text(s string) string {
	runes := []rune(s)
	at := rapid.IntRange(0, 4*len(runes)).Draw(w.T, "escaped")
	if at >= len(runes) {
		return quote(s)
	}
	escape := []byte(strings.TrimSuffix(quote(string(runes[:at])), `"`))
	for _, unit := range utf16.Encode(runes[at : at+1]) {
		escape = fmt.Appendf(escape, w.pick(`\u%04x`, `\u%04X`), unit)
	}
	return string(escape) + quote(string(runes[at+1:]))[1:]
}

func (w writer) join(opening string, parts []string, closing string) string {
	return opening + w.space() + strings.Join(parts, w.space()+","+w.space()) + w.space() + closing
}

func (w writer) object(depth int, members ...string) string {
	for range rapid.IntRange(0, 7).Draw(w.T, "members") {
		key := w.pick("eventName", "eventSource", "errorCode", "eventTime", "awsRegion", "recipientAccountId",
			"EVENTNAME", "eventſource", "eventname", "eventNam", "eventGame", "requestParameters", "", "é", `"eventName":"`,
			"userIdentity", "userIdentity", "arn", "type", "sessionContext", "sessionIssuer", "eventId", "errorMessage")
		members = append(members, w.text(key)+w.space()+":"+w.space()+w.value(depth+1))
	}
	return w.join("{", rapid.Permutation(members).Draw(w.T, "order"), "}")
}

func (w writer) value(depth int) string {
	switch kind := rapid.IntRange(0, 7).Draw(w.T, "kind"); {
	case kind == 7 && depth < 3:
		return w.object(depth)
	case kind == 6 && depth < 3:
		var items []string
		for range rapid.IntRange(0, 2).Draw(w.T, "items") {
			items = append(items, w.value(depth+1))
		}
		return w.join("[", items, "]")
	case kind == 5:
		return w.pick("null", "true", "false", "0", "-12.50", "1e9", "0.5E-3", "\"\xff\xdc\"", `"\/\b"`)
	case kind == 4:
		return w.text(rapid.String().Draw(w.T, "text"))
	}
	return w.text(w.pick("DetachRolePolicy", "iam.amazonaws.com", "AccessDenied", "DeleteCluster",
		"eks.amazonaws.com", `\`, `"},{"`, strings.Repeat("long text ", 15), strings.Repeat(`\"`, 40)))
}

func drawRecord(t *rapid.T) string {
	return writer{t, rapid.Bool().Draw(t, "tidy")}.object(0, `"eventVersion":"1.10"`, `"eventSource":"s"`)
}

// isPassedOnAsItIs leaves out the records that are rebuilt as rows.
func isPassedOnAsItIs(record string) bool {
	var o outline
	o.readAll([]byte(record))
	return !o.isCutDown()
}

func TestSkimAgreesWithThePlainDecoder(t *testing.T) {
	var reader Reader
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Custom(drawRecord).Filter(isPassedOnAsItIs), 1, 5).Draw(t, "records")
		w := writer{T: t}
		text := w.pick(w.join(`{"Records":[`, want, "]}"), w.join("[", want, "]"), strings.Join(want, "\n"))
		// The padding puts the window's edge at some byte of the records.
		padding := strings.Repeat(" ", windowSize-rapid.IntRange(0, len(text)).Draw(t, "edge"))
		var got []string
		summary, err := reader.Read(strings.NewReader(padding+text), func(e *Entry) error {
			checkSkim(t, e)
			got = append(got, string(e.CloudTrail))
			return nil
		})
		if err != nil || len(summary.Problems) > 0 || !slices.Equal(got, want) {
			t.Fatalf("read %q with %v and %v", got, err, summary.Problems)
		}
	})
}

func TestSyntaxAgreesWithThePlainDecoder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(drawRecord(t))
		var o outline
		for i := range text {
			if n, v := o.read(text[:i], false); v != cutShort || n != i {
				t.Fatalf("%q: status %d at %d, for text that is only cut short", text[:i], v, n)
			}
		}
		for range 100 {
			at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
			put := []byte(writer{T: t}.pick(
				"", `"`, `\`, "{", "}", "[", "]", ",", ":", " ", "\n", "\x00", "0", "-", ".", "e", "x", `""`, "null"))
			checkSyntax(t, slices.Concat(text[:at], put, text[at+rapid.IntRange(0, 1).Draw(t, "replace"):]))
		}
	})
}

// TestRecordFillsEveryField fails when a field is added to cloudtrail.Record and not to Entry.Record.
func TestRecordFillsEveryField(t *testing.T) {
	blank, _ := json.Marshal(cloudtrail.Record{})
	n := 0
	full := regexp.MustCompile(`""|null`).ReplaceAllStringFunc(string(blank), func(zero string) string {
		n++
		if zero == "null" {
			return fmt.Sprintf(`[%d]`, n)
		}
		return fmt.Sprintf(`"%d\n"`, n)
	})
	upper := strings.ToUpper(strings.ReplaceAll(full, `\n`, ""))
	for _, text := range []string{full, indent(full), upper} {
		if err := Each(strings.NewReader(text), func(e Entry) error { checkSkim(t, &e); return nil }); err != nil {
			t.Error(err)
		}
	}
}

func TestNoTwoFieldsShareASlot(t *testing.T) {
	for f := other + 1; f < fieldCount; f++ {
		if name := fieldNames[f]; plainField([]byte(name)) != f || plainField([]byte(strings.ToUpper(name))) != f {
			t.Errorf("%s is not found; change the multipliers in slot", name)
		}
	}
}

func FuzzSyntax(f *testing.F) {
	f.Add([]byte(record("a")))
	f.Add([]byte(indent(`{"a":[1,-0.5e+3,true,false,null,{},[]],"b":{"c":"\u00e9\n\\","d":[{"e":"f"},"g"]}}`)))
	f.Fuzz(func(t *testing.T, text []byte) { checkSyntax(t, text) })
}
