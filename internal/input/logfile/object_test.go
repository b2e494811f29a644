package logfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"holdfast/internal/input/cloudtrail"
)

type failer interface{ Fatalf(string, ...any) }

// checkRecord holds an entry to the decoder that the functions use, which is encoding/json.
func checkRecord(t failer, e *Entry) {
	want, wantErr := cloudtrail.Decode(e.CloudTrail)
	if (e.Err == nil) != (wantErr == nil) {
		t.Fatalf("%s gives the error %v, and encoding/json gives %v", e.CloudTrail, e.Err, wantErr)
	}
	if wantErr != nil {
		return
	}
	if diff := cmp.Diff(want, e.Record, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("encoding/json decodes %s differently:\n%s", e.CloudTrail, diff)
	}
}

// checkSyntax holds both the decoding of a text and the search for its end to encoding/json's idea of sound JSON.
func checkSyntax(t failer, text []byte) {
	n, d := valueEnd(text)
	isOneValue := d == nil && len(bytes.Trim(text[n:], " \t\r\n")) == 0
	isDecoded := new(object).decode(text)
	if want := json.Valid(text); isOneValue != want || isDecoded != want {
		t.Fatalf("%q: is one value %t, is decoded %t, and is sound %t", text, isOneValue, isDecoded, want)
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
	var o object
	o.decode([]byte(record))
	return !o.isCutDown()
}

func TestRecordsAgreeWithEncodingJSON(t *testing.T) {
	var reader Reader
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Custom(drawRecord).Filter(isPassedOnAsItIs), 1, 5).Draw(t, "records")
		w := writer{T: t}
		text := w.pick(w.join(`{"Records":[`, want, "]}"), w.join("[", want, "]"), strings.Join(want, "\n"))
		// The padding puts the window's edge at some byte of the records.
		padding := strings.Repeat(" ", windowSize-rapid.IntRange(0, len(text)).Draw(t, "edge"))
		var got []string
		summary, err := reader.Read(strings.NewReader(padding+text), func(e *Entry) error {
			checkRecord(t, e)
			got = append(got, string(e.CloudTrail))
			return nil
		})
		if err != nil || len(summary.Problems) > 0 || !slices.Equal(got, want) {
			t.Fatalf("read %q with %v and %v", got, err, summary.Problems)
		}
	})
}

func TestSyntaxAgreesWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(drawRecord(t))
		for i := range text {
			if _, d := valueEnd(text[:i]); d == nil || d.at != i || !errors.Is(d.cause, errCutShort) {
				t.Fatalf("%q: got %+v, for text that is only cut short", text[:i], d)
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

func TestASeamInTheWrongPlaceChangesNothing(t *testing.T) {
	nested := strings.Replace(record("b"), `"wéb"`, `[{},`+record("inner")+`]`, 1)
	reordered := `{"awsRegion":"us-east-1",` + record("d")[1:]
	got := read("[" + strings.Join([]string{record("a"), nested, record("c"), reordered, record("e")}, ",") + "]")
	if got.ids != "a b c d e" || len(got.Problems) > 0 {
		t.Errorf("read %q with problems %s", got.ids, got.problems())
	}
}

func TestAListBetweenRecordsThatStartLikeItIsRead(t *testing.T) {
	list := `{"kind":"EventList","items":[` + audit("c") + `]}`
	got := read(strings.Join([]string{audit("a"), audit("b"), list, audit("d")}, "\n"))
	if got.ids != "a b c d" || got.Foreign > 0 {
		t.Errorf("read %q and %+v", got.ids, got.Summary)
	}
}

func FuzzSyntax(f *testing.F) {
	f.Add([]byte(record("a")))
	f.Add([]byte(indent(`{"a":[1,-0.5e+3,true,false,null,{},[]],"b":{"c":"\u00e9\n\\","d":[{"e":"f"},"g"]}}`)))
	f.Fuzz(func(t *testing.T, text []byte) { checkSyntax(t, text) })
}
