package cli

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestScripts runs testdata/script. There, `holdfast STATUS ARGS...` runs the command and checks its exit status,
// with the file "stdin", if there is one, as its input.
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	holdfast := func(ts *testscript.TestScript, _ bool, args []string) {
		stdin, _ := os.ReadFile(ts.MkAbs("stdin"))
		status := Run(t.Context(), args[1:], bytes.NewReader(stdin), ts.Stdout(), ts.Stderr(), time.Now)
		if strconv.Itoa(status) != args[0] {
			ts.Fatalf("exit status %d", status)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("EVENTS", filepath.Join(root, "events"))
			env.Setenv("CASES", filepath.Join(root, "testdata", "cases"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"holdfast": holdfast},
	})
}

func TestEveryCommandsHelpHasAnExample(t *testing.T) {
	help := func(args ...string) string {
		var out bytes.Buffer
		Run(t.Context(), append(args, "--help"), nil, &out, &out, time.Now)
		return out.String()
	}
	_, commands, _ := strings.Cut(help(), "Available Commands:\n")
	commands, _, _ = strings.Cut(commands, "\n\n")
	for line := range strings.Lines(commands) {
		name := strings.Fields(line)[0]
		isCobras := name == "help" || name == "completion"
		if !isCobras && !strings.Contains(help(name), "Examples:\n  holdfast "+name) {
			t.Errorf("%s has no example", name)
		}
	}
	if strings.Count(commands, "\n") < 10 {
		t.Errorf("too few commands:\n%s", commands)
	}
}
