package cli

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
	"holdfast/test/emulator/moto"
)

const plainRecord = `{"eventName":"RunInstances","eventTime":"2026-03-02T09:00:00Z",` +
	`"recipientAccountId":"123456789012"}`

// readInput runs a command that has only the input's flags, with one record on standard input.
func readInput(t *testing.T, args ...string) (result *scan.Result, err error) {
	t.Helper()
	var in input
	var stderr bytes.Buffer
	cmd := &cobra.Command{SilenceErrors: true, SilenceUsage: true}
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		result, err = in.read(cmd, paths)
		return err
	}
	in.bind(cmd)
	cmd.SetIn(strings.NewReader(plainRecord))
	cmd.SetErr(&stderr)
	cmd.SetArgs(append([]string{}, args...))
	err = cmd.ExecuteContext(t.Context())
	if stderr.Len() > 0 {
		t.Errorf("wrote %q to a standard error that is no terminal", stderr.String())
	}
	return result, err
}

func useLoopbackAWS(t *testing.T, endpoint string) {
	t.Helper()
	for _, setting := range append(moto.Env(endpoint), "AWS_PROFILE=") {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestInputFlagsBecomeOptions(t *testing.T) {
	now := time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)
	got, err := (&input{
		accounts: []string{"123456789012", "123456789012"}, regions: []string{"us-gov-west-1"},
		since: "7d", until: "2026-03-03",
		cluster: "arn:aws:eks:eu-west-1:123456789012:cluster/prod",
	}).options(now)
	want := scan.Options{
		Scope: scan.Scope{
			Accounts: []string{"123456789012"}, Regions: []string{"us-gov-west-1"},
			Since: now.AddDate(0, 0, -7), Until: time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC),
		},
		Log: kubeaudit.Log{Account: "123456789012", Cluster: fact.Cluster{Region: "eu-west-1", Name: "prod"}},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestInputNamesAWrongCall(t *testing.T) {
	useLoopbackAWS(t, "http://127.0.0.1:1")
	for args, want := range map[string]string{
		"":                    "nothing to read",
		"- --account 1.2E+11": `--account: "1.2E+11"`,
		"- --region Ireland":  `--region: "Ireland"`,
		"- --since 3/2/2026":  `--since: "3/2/2026"`,
		"- --until soon":      `--until: "soon"`,
		"- --since 2026-03-03 --until 2026-03-02": "is after",
		"- --since 2026-03-02T09:00:01Z":          "in the accounts, regions and times asked for",
		"- --cluster arn:aws:iam::1:role/a":       "--cluster: ",
		"--eks arn:aws:eks":                       "--eks: ",
		"--eks prod --region eu-west-1,eu-west-2": "give its ARN",
		"s3://":                             "s3://BUCKET/PREFIX",
		"--event-history --profile missing": "missing",
	} {
		if _, err := readInput(t, strings.Fields(args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}

func TestInputMixesItsSourcesAndUsesTheProfile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.Contains(r.Header.Get("Authorization"), "Credential=auditor/"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/trail/a":
			_, _ = fmt.Fprint(w, plainRecord)
		case r.Method == http.MethodGet:
			_, _ = fmt.Fprint(w, "<ListBucketResult><Contents><Key>a</Key></Contents></ListBucketResult>")
		}
	}))
	defer server.Close()
	useLoopbackAWS(t, server.URL)
	keys, file := filepath.Join(t.TempDir(), "credentials"), filepath.Join(t.TempDir(), "a.json")
	const profile = "[audit]\naws_access_key_id=auditor\naws_secret_access_key=testing\n"
	for path, text := range map[string]string{keys: profile, file: plainRecord} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", keys)
	result, err := readInput(t, "--profile", "audit", "--until", "2026-03-02T09:00:00Z", "s3://trail", file, "-", "-")
	if err != nil || result.Read.Records != 3 || len(result.Problems) > 0 {
		t.Errorf("got %+v and %v", result, err)
	}
}
