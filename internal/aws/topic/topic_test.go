package topic_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"holdfast/internal/aws/topic"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	alertsARN = "arn:aws:sns:us-east-1:123456789012:holdfast-alerts"
	textARN   = alertsARN + "-text"
)

// publish sends an alert to a stand-in for SNS that refuses one topic, and returns the requests that it accepted.
func publish(t *testing.T, alert finding.Finding, refused string) (map[string]url.Values, error) {
	t.Helper()
	accepted := map[string]url.Values{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arn := r.FormValue("TopicArn")
		if arn == refused {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		accepted[arn] = r.Form
		_, _ = io.WriteString(w, `<PublishResponse><PublishResult/></PublishResponse>`)
	}))
	defer server.Close()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
	err := topic.New(cfg, alertsARN).Publish(t.Context(), &alert)
	return accepted, err
}

func flap() finding.Finding {
	return finding.Finding{
		ID: "abc", Kind: finding.Flap, Status: finding.Open, Severity: finding.High, Account: "123456789012",
	}
}

func TestProgramsGetJSONAndPeopleGetTextAndBothFitSNS(t *testing.T) {
	hostile := strings.Repeat("\"\\\x1b\n", 6000)
	f := flap()
	f.Cause, f.Fix = hostile, hostile
	for range 500 {
		holder := fact.Holder("role/é\n" + strings.Repeat("x", 200))
		f.Losses = append(f.Losses, finding.Loss{Holder: holder, Command: hostile[:4000]})
	}
	sent, err := publish(t, f.Alert(), "")
	if err != nil {
		t.Fatal(err)
	}

	var alert finding.Finding
	err = json.Unmarshal([]byte(sent[alertsARN].Get("Message")), &alert)
	if err != nil || len(alert.Losses)+alert.MoreLosses != 500 {
		t.Errorf("the alert topic did not get the finding (%v): %.200s", err, sent[alertsARN].Get("Message"))
	}
	text := sent[textARN].Get("Message")
	if !strings.HasPrefix(text, "high flap, open, in 123456789012\n") || strings.Contains(text, "\x1b") {
		t.Errorf("the text is %.200q", text)
	}
	for arn, request := range sent {
		size, subject := len(request.Get("Message")), request.Get("Subject")
		if size > 250<<10 || len(subject) >= 100 || strings.ContainsAny(subject, "\né") {
			t.Errorf("%s got %d bytes, under the subject %q", arn, size, subject)
		}
		if request.Has("MessageStructure") || !request.Has("MessageAttributes.entry.5.Name") {
			t.Errorf("%s would not deliver the five attributes", arn)
		}
	}
}

func TestAFaultInTheTextTopicIsReportedAndHoldsUpNoPage(t *testing.T) {
	sent, err := publish(t, flap(), textARN)
	if err == nil || !strings.Contains(err.Error(), textARN) || sent[alertsARN] == nil {
		t.Errorf("got the error %v, and %d messages", err, len(sent))
	}
}

func TestACanaryIsNotEmailed(t *testing.T) {
	canary := flap()
	canary.Canary = true
	sent, err := publish(t, canary, "")
	if err != nil || sent[alertsARN] == nil || sent[textARN] != nil {
		t.Errorf("got the error %v, and %d messages", err, len(sent))
	}
}
