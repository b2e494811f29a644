// Package release tests the archive that scripts/dist builds, as a user who downloads it would meet it.
package release

import (
	"context"
	"crypto/sha256"
	"debug/buildinfo"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	// The script builds this package. Importing it makes go test run again, not answer from its cache, after a change.
	_ "holdfast/internal/cli"
	"holdfast/internal/core/finding"
)

const version = "v1.2.3-test"

func inRepository(t *testing.T, path string) string {
	t.Helper()
	full, err := filepath.Abs(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return full
}

// run returns the standard output of a command that must succeed.
func run(t *testing.T, dir string, env []string, name string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, env, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// unpacked is the archive's folder, and another for the binary to run in.
type unpacked struct{ dir, elsewhere string }

func (u unpacked) binary() string { return filepath.Join(u.dir, "holdfast") }

// holdfast runs the binary with nothing on PATH, so that it can lean on neither Go nor Node.
func (u unpacked) holdfast(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, u.elsewhere, []string{"PATH=", "HOME=" + u.elsewhere}, u.binary(), args...)
}

func TestArchive(t *testing.T) {
	script, work := inRepository(t, "scripts/dist"), t.TempDir()
	read(t, script) // go test runs again when a file that a test has read changes
	run(t, work, append(os.Environ(), "DIST=out put", "VERSION="+version), script, runtime.GOOS+"/"+runtime.GOARCH)

	name := fmt.Sprintf("holdfast_%s_%s_%s", version, runtime.GOOS, runtime.GOARCH)
	archive := filepath.Join(work, "out put", name+".tar.gz")
	want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(read(t, archive))), name)
	if got := read(t, work, "out put", "SHA256SUMS"); got != want {
		t.Errorf("SHA256SUMS is %q, want %q", got, want)
	}

	run(t, work, nil, "tar", "-xzf", archive)
	u := unpacked{dir: filepath.Join(work, name), elsewhere: t.TempDir()}
	t.Run("scans a case from another folder", u.testScan)
	t.Run("stops on Ctrl-C while it waits for input", u.testInterrupt)
	t.Run("knows its version", u.testVersion)
	t.Run("comes with completions", u.testCompletions)
	t.Run("has the whole manual", u.testManual)
	t.Run("has what the manual links to", u.testLinks)
	t.Run("links neither CDK nor C", u.testLinking)
}

func (u unpacked) testScan(t *testing.T) {
	input := inRepository(t, "testdata/cases/attachments/crossplane-reconcile-flap/input")
	var r finding.Report
	if err := json.Unmarshal([]byte(u.holdfast(t, "scan", "--format", "json", input)), &r); err != nil {
		t.Fatal(err)
	}
	if len(r.Findings) != 1 || r.Findings[0].Kind != finding.Flap {
		t.Fatalf("found %+v, want one flap", r.Findings)
	}
	page := u.holdfast(t, "scan", "--format", "html", input)
	if !strings.Contains(page, `id="finding-`+r.Findings[0].ID) {
		t.Error("the page lacks the finding")
	}
}

func (u unpacked) testInterrupt(t *testing.T) {
	// A test that was started in the background ignores the signal, and its child would inherit that.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	ctx, giveUp := context.WithTimeout(ctx, time.Minute)
	defer giveUp()
	cmd := exec.CommandContext(ctx, u.binary(), "why", "-")
	cmd.Dir = u.elsewhere
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// This is more than a pipe holds, so the command is reading by the time that it has been written.
	if _, err := stdin.Write(make([]byte, 256<<10)); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Wait(); err == nil || ctx.Err() != nil {
		t.Errorf("it did not end on the signal: %v", err)
	}
}

func (u unpacked) testVersion(t *testing.T) {
	if got := u.holdfast(t, "--version"); !slices.Contains(strings.Fields(got), version) {
		t.Errorf("--version prints %q, want %s", got, version)
	}
}

func (u unpacked) testCompletions(t *testing.T) {
	for shell, file := range map[string]string{
		"bash": "holdfast.bash", "zsh": "_holdfast", "fish": "holdfast.fish", "powershell": "holdfast.ps1",
	} {
		if read(t, u.dir, "completions", file) != u.holdfast(t, "completion", shell) {
			t.Errorf("completions/%s is not what `completion %s` prints", file, shell)
		}
	}
	run(t, u.dir, nil, "bash", "-ec", "source completions/holdfast.bash && complete -p holdfast")
}

func (u unpacked) testLinking(t *testing.T) {
	info, err := buildinfo.ReadFile(u.binary())
	if err != nil || len(info.Deps) == 0 {
		t.Fatalf("no list of modules in the binary: %v", err)
	}
	partOfCDK := regexp.MustCompile("cdk|jsii|constructs-go")
	for _, module := range info.Deps {
		if partOfCDK.MatchString(module.Path) {
			t.Errorf("it links %s", module.Path)
		}
	}
	for _, setting := range []debug.BuildSetting{{Key: "CGO_ENABLED", Value: "0"}, {Key: "-trimpath", Value: "true"}} {
		if !slices.Contains(info.Settings, setting) {
			t.Errorf("it was built without %s=%s", setting.Key, setting.Value)
		}
	}
}

func TestWrongCallWritesNothing(t *testing.T) {
	for _, c := range []struct{ version, target, want string }{
		{version, "linux", "use OS/ARCH"},
		{"release/1 beta", "linux/amd64", "set VERSION"},
	} {
		dist := filepath.Join(t.TempDir(), "dist")
		cmd := exec.CommandContext(t.Context(), inRepository(t, "scripts/dist"), c.target)
		cmd.Env = append(os.Environ(), "DIST="+dist, "VERSION="+c.version)
		if out, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(out), c.want) {
			t.Errorf("version %q for %s: %v, %q; want a failure that says %q", c.version, c.target, err, out, c.want)
		}
		if _, err := os.Stat(dist); err == nil {
			t.Errorf("version %q for %s made the folder", c.version, c.target)
		}
	}
}
