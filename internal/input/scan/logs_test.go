package scan_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
)

const account = "123456789012"

func at(minute int) time.Time { return time.Date(2026, 3, 2, 9, minute, 0, 0, time.UTC) }

// call is a record at some minute. Members that are given last overrule the others.
func call(id string, minute int, service, name, members string) string {
	return fmt.Sprintf(`{"eventID":%q,"eventTime":%q,"eventSource":"%s.amazonaws.com","eventName":%q,`+
		`"awsRegion":"us-east-1","recipientAccountId":%q,"userIdentity":{"arn":"arn:aws:sts::%[5]s:assumed-role/ci/run"},%s}`+
		"\n",
		id, at(minute).Format(time.RFC3339), service, name, account, members)
}

const edge = `"requestParameters":{"roleName":"web","policyArn":"arn:aws:iam::aws:policy/A"}`

func detach(id string, minute int) string { return call(id, minute, "iam", "DetachRolePolicy", edge) }

func denial(id string, minute int) string {
	return call(id, minute, "s3", "GetObject", `"errorCode":"AccessDenied"`)
}

func createCluster(region string) string {
	members := `"requestParameters":{"name":"prod"},"awsRegion":"` + region + `"`
	return call("create-"+region, 0, "eks", "CreateCluster", members)
}

const authDelete = `{"auditID":"k","verb":"delete",` +
	`"objectRef":{"resource":"configmaps","namespace":"kube-system","name":"aws-auth"},` +
	`"responseStatus":{"code":200},"requestReceivedTimestamp":"2026-03-02T09:05:00Z"}` + "\n"

func payload(line string) string { return payloadAt(line, time.UnixMilli(0)) }

// payloadAt is a subscription's payload for the cluster prod, with one line that was logged at a time.
func payloadAt(line string, logged time.Time) string {
	text, _ := json.Marshal(kubeaudit.Payload{
		Owner:     account,
		LogGroup:  kubeaudit.LogGroup("prod"),
		LogEvents: []kubeaudit.LogEvent{{Message: line, Timestamp: logged.UnixMilli()}},
	})
	return string(text)
}

func streams(texts ...string) []scan.Source {
	var sources []scan.Source
	for i, text := range texts {
		sources = append(sources, scan.Stream{Name: fmt.Sprint("file", i), Reader: strings.NewReader(text)})
	}
	return sources
}

func run(t *testing.T, options scan.Options, texts ...string) *scan.Result {
	t.Helper()
	result, err := scan.Run(t.Context(), options, streams(texts...)...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func facts(set *fact.Set) []*fact.Fact {
	var all []*fact.Fact
	for _, subject := range set.Subjects() {
		all = slices.Concat(all, set.History(subject), set.Denials(subject))
	}
	return all
}

// ids lists the event ids in a set, in order.
func ids(set *fact.Set) []string {
	var all []string
	for _, f := range facts(set) {
		all = append(all, f.ID)
	}
	slices.Sort(all)
	return all
}

func expect[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func expectText(t *testing.T, list []string, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(list, "\n"), want) {
		t.Errorf("%q does not say %q", list, want)
	}
}

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return root
}
