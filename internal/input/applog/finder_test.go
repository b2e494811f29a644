package applog_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/input/applog"
)

const (
	object  = "arn:aws:s3:::invoices/a.pdf"
	message = "User: arn:aws:sts::123456789012:assumed-role/checkout/api is not authorized to perform: s3:GetObject on " +
		`resource: "` + object + `" because no identity-based policy allows the s3:GetObject action`
	stamp  = "2026-03-07T09:02:00Z"
	millis = "1772874120000"
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// find gives the finder a text in pieces of some size.
func find(text string, size int) []applog.Refusal {
	var finder applog.Finder
	var found []applog.Refusal
	finder.Reset(func(r applog.Refusal) { found = append(found, r) })
	for piece := range slices.Chunk([]byte(text), size) {
		_, _ = finder.Write(piece)
	}
	finder.Close()
	return found
}

func TestEveryFormGivesTheSameRefusal(t *testing.T) {
	event := `{"logStreamName":"2026/03/01/[$LATEST]ab","timestamp":` + millis + `,"message":` + quoted(message+"\n") + "}"
	for name, text := range map[string]string{
		"Node.js in Lambda": stamp + "\tid\tERROR\tInvoke Error \t" + `{"errorMessage":` + quoted(message) + "}\n",
		"Python, with a traceback": "2026-03-07 09:02:00,000 ERROR failed\nTraceback (most recent call last):\n  File x\n" +
			"botocore.exceptions.ClientError: An error occurred (AccessDenied) when calling the GetObject operation: " + message,
		"Java":                      "2026-03-07 10:02:00.000+01:00 " + message + " (Service: S3)\r\n",
		"Go":                        "2026/03/07 09:02:00 api error AccessDenied: " + message + "\n",
		"JSON with its time last":   `{"level":"error","error":` + quoted(message) + `,"ts":1772874120}` + "\n",
		"kubectl logs":              "[pod/web-1/app] " + stamp + " Amazon.S3.AmazonS3Exception: " + message + "\n",
		"aws logs tail":             "2026-03-07T09:02:00.000000+00:00 2026/03/01/[$LATEST]ab " + message + "\n",
		"aws logs, as text":         "EVENTS\t" + millis + "\t" + message + "\n",
		"aws logs, on one line":     `{"events":[{"timestamp":1772870000000,"message":"start"},` + event + "]}",
		"aws logs, indented":        strings.ReplaceAll(`{"events":[`+event+"]}", `,"`, ",\n    \""),
		"JSON in a message of JSON": `{"timestamp":` + millis + `,"message":` + quoted(`{"e":`+quoted(message)+"}") + "}",
		"the console's CSV":         "timestamp,message\n" + millis + `,"` + strings.ReplaceAll(message, `"`, `""`) + `"`,
	} {
		for _, size := range []int{1, 7, len(text)} {
			found := find(text, size)
			if len(found) != 1 || found[0].Fact() == nil {
				t.Errorf("%s, in pieces of %d: got %+v", name, size, found)
				continue
			}
			f := found[0].Fact()
			got := []string{f.Time.Format(time.RFC3339), string(f.Holder), f.Denial.Action, f.Denial.Resource, f.Actor.Session}
			if want := []string{stamp, "role/checkout", "s3:GetObject", object, ""}; !slices.Equal(got, want) {
				t.Errorf("%s, in pieces of %d: got %q, want %q", name, size, got, want)
			}
		}
	}
}

func TestWhatARefusalLacksIsNotMadeUp(t *testing.T) {
	bare := find(stamp+" An error occurred (AccessDenied) when calling the ListObjectsV2 operation: Access Denied", 64)
	if len(bare) != 1 || bare[0].Action != "s3:ListBucket" || bare[0].Fact() != nil {
		t.Errorf("with no caller: got %+v", bare)
	}
	if undated := find("started\n"+message, 64); len(undated) != 1 || !undated[0].Time.UTC.IsZero() {
		t.Errorf("with no time: got %+v", undated)
	}
	if other := find(stamp+" 403 Access Denied for the visitor kim", 64); len(other) != 0 {
		t.Errorf("an application's own refusal: got %+v", other)
	}
}
