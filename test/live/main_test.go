// Package live tests the synthesized stack with the real function binaries, against moto.
package live

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

// Moto takes seconds to load AWS's managed policies into each account, so only the tests that attach one ask for them.
var plain, withAWSPolicies *moto.Server

func TestMain(m *testing.M) {
	plain = must(moto.Start(context.Background(), moto.Quick()))
	defer plain.Stop()
	withAWSPolicies = must(moto.Start(context.Background(), moto.Quick(), "MOTO_IAM_LOAD_MANAGED_POLICIES=true"))
	defer withAWSPolicies.Stop()
	m.Run()
}

const (
	audit  = moto.Account
	member = "210987654321"
)

var long = flag.Bool("long", false, "replay every case and not only a sample, and use accounts of full size")

// howMany chooses a test's size by the -long flag.
func howMany(usually, inLongRun int) int {
	if *long {
		return inLongRun
	}
	return usually
}

// single is an installation in one account, as `make local` has it.
func single() *settings.Settings { return emulator.SettingsFor(new(settings.Default()), nil) }

// organization has a member account with a cluster, Slack, and restore.
const organization = `
accounts: [{id: "210987654321", name: payments}]
clusters: [{account: "210987654321", name: prod}]
slack:
  secret: holdfast/slack
  channel: "#alerts"
restore:
  mode: auto
  deploy_roles: [role/ci-deploy]
  policies:
    - arn:aws:iam::aws:policy/service-role/AWSLambdaBasicExecutionRole
    - arn:aws:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
    - arn:aws:iam::210987654321:policy/orders
  hourly_cap: 3
`

// world is one installation under test.
type world struct {
	*emulator.Cloud
	t   *testing.T
	log *syncBuffer
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// start fails the test at its end if any function made a call that its synthesized role does not allow.
// Attached lists the policies that the test will attach in IAM.
func start(t *testing.T, s *settings.Settings, attached ...string) *world {
	t.Helper()
	server := plain
	if slices.ContainsFunc(attached, func(arn string) bool { return !fact.Grant(arn).IsCustomerManaged() }) {
		server = withAWSPolicies
	}
	assembly, err := emulator.Synthesize(t.Context(), s, moto.Region)
	check(t, err)
	return startOn(t, server, assembly)
}

func startOn(t *testing.T, server *moto.Server, assembly *emulator.Assembly) *world {
	t.Helper()
	cloud, err := emulator.Start(t.Context(), server, assembly, time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC))
	check(t, err)
	w := &world{cloud, t, &syncBuffer{}}
	cloud.Log = w.log
	t.Cleanup(w.finish)
	return w
}

// finish stops the installation, and shows the functions' logs if the test has failed.
func (w *world) finish() {
	for _, refused := range w.Violations() {
		w.t.Error(refused)
	}
	for _, err := range w.Errors {
		w.t.Error(err)
	}
	w.Stop()
	if !w.t.Failed() {
		return
	}
	for line := range strings.Lines(w.log.String()) {
		if !strings.Contains(line, `"msg":"metrics"`) {
			w.t.Log(line)
		}
	}
}

// startWith starts the organization with some change to its settings.
func startWith(t *testing.T, change func(*settings.Settings), attached ...string) *world {
	t.Helper()
	s := must(settingsfile.Parse("organization", []byte(organization)))
	change(s)
	return start(t, s, attached...)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readCase(name string) []emulator.Event {
	return must(emulator.ReadFixture(filepath.Join(moto.Root(), "testdata", "cases", name, "input")))
}

func (w *world) wait(d time.Duration) {
	w.t.Helper()
	check(w.t, w.Wait(d))
}

// only returns the one standing finding.
func (w *world) only() finding.Finding {
	w.t.Helper()
	standing := w.Standing()
	if len(standing) != 1 {
		w.t.Fatalf("want one standing finding, got %+v", standing)
	}
	return standing[0]
}

// metric adds up a metric in the functions' embedded-metric lines.
func (w *world) metric(name string) (sum float64) {
	for line := range strings.Lines(w.log.String()) {
		var fields map[string]any
		if json.Unmarshal([]byte(line), &fields) == nil && fields["_aws"] != nil {
			value, _ := fields[name].(float64)
			sum += value
		}
	}
	return sum
}

// holdfast runs the CLI. The profiles audit and member are administrators; operator and maintainer have only the
// policies that the stack ships.
func (w *world) holdfast(stdin string, args ...string) (string, int) {
	w.t.Helper()
	keys := map[string]string{
		"default":    w.KeyFor("operator"),
		"maintainer": w.KeyFor("operator", "maintainer"),
		"audit":      emulator.Key(audit),
		"member":     emulator.Key(member),
	}
	var profiles strings.Builder
	for name, key := range keys {
		fmt.Fprintf(&profiles, "[%s]\naws_access_key_id = %s\naws_secret_access_key = testing\n", name, key)
	}
	credentials := filepath.Join(w.t.TempDir(), "credentials")
	check(w.t, os.WriteFile(credentials, []byte(profiles.String()), 0o600))
	environment := append(moto.Env(w.URL),
		"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_PROFILE=",
		"AWS_SHARED_CREDENTIALS_FILE="+credentials,
		settingsfile.Variable+"="+filepath.Join(w.Dir, settingsfile.DefaultPath))
	for _, pair := range environment {
		name, value, _ := strings.Cut(pair, "=")
		w.t.Setenv(name, value)
	}
	var out bytes.Buffer
	now := w.Now
	status := cli.Run(w.t.Context(), args, strings.NewReader(stdin), &out, &out, func() time.Time { return now })
	return out.String(), status
}

// expect runs the CLI, and checks its exit status and that its output has some phrases.
func (w *world) expect(status int, command string, phrases ...string) string {
	w.t.Helper()
	out, got := w.holdfast("", strings.Fields(command)...)
	if got != status {
		w.t.Errorf("holdfast %s: exit %d, want %d:\n%s", command, got, status, out)
	}
	for _, phrase := range phrases {
		if !strings.Contains(out, phrase) {
			w.t.Errorf("holdfast %s does not say %q:\n%s", command, phrase, out)
		}
	}
	return out
}
