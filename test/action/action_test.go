// Package action runs the steps of action.yml, as a runner would, against a stand-in for GitHub's API.
package action

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"
	"go.yaml.in/yaml/v3"
)

type inputs = map[string]string

// definition is the part of action.yml that is run.
type definition struct {
	Inputs map[string]struct{ Default string }
	Runs   struct {
		Steps []struct {
			If, Run string
			Env     map[string]string
		}
	}
}

// runner is one repository's jobs. They share a workspace and RUNNER_TEMP.
type runner struct {
	*testing.T
	definition
	github    *github
	root, dir string
}

func newRunner(t *testing.T) *runner {
	r := &runner{T: t, github: newGitHub(t), dir: t.TempDir()}
	var err error
	r.root, err = filepath.Abs("../..")
	r.must(err)
	text, err := os.ReadFile("../../action.yml")
	r.must(err)
	r.must(yaml.Unmarshal(text, &r.definition))
	return r
}

func (r *runner) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// expect runs the steps that have a script, and fails the test unless the job passes or fails as wanted.
func (r *runner) expect(wantsPass bool, with inputs) {
	r.Helper()
	values := inputs{"github.token": token, "github.event.pull_request.number": "7", "steps.check.outputs.report": ""}
	resolve := func(text string) string {
		name, isExpression := strings.CutPrefix(strings.TrimSuffix(text, " }}"), "${{ ")
		if !isExpression {
			return text
		}
		value, isKnown := values[name]
		if !isKnown {
			r.Fatalf("action.yml has the expression %s, which the test cannot work out", text)
		}
		return value
	}
	for name, input := range r.Inputs {
		values["inputs."+name] = resolve(input.Default)
	}
	for name, value := range with {
		values["inputs."+name] = value
	}
	outputs := filepath.Join(r.TempDir(), "outputs")
	var log bytes.Buffer
	passes := true
	for _, step := range r.Runs.Steps {
		if step.Run == "" || !passes && step.If != "${{ !cancelled() }}" {
			continue
		}
		cmd := exec.CommandContext(r.Context(), "bash", "-eo", "pipefail", "-c", step.Run)
		cmd.Dir, cmd.Stdout, cmd.Stderr = r.dir, &log, &log
		cmd.Env = append(os.Environ(), "GITHUB_ACTION_PATH="+r.root, "RUNNER_TEMP="+r.dir, "GITHUB_OUTPUT="+outputs,
			"GITHUB_STEP_SUMMARY="+outputs+".md", "GITHUB_API_URL="+r.github.URL, "GITHUB_REPOSITORY=pottery/glaze",
			"no_proxy=127.0.0.1", "AWS_ENDPOINT_URL="+r.github.URL, "AWS_ACCESS_KEY_ID=testing",
			"AWS_SECRET_ACCESS_KEY=testing", "AWS_EC2_METADATA_DISABLED=true")
		for name, text := range step.Env {
			cmd.Env = append(cmd.Env, name+"="+resolve(text))
		}
		passes = cmd.Run() == nil && passes
		written, _ := os.ReadFile(outputs) // it is not there until the check has run
		values["steps.check.outputs.report"] = strings.TrimPrefix(strings.TrimSpace(string(written)), "report=")
	}
	if passes != wantsPass {
		r.Fatalf("with %q, the job passes: %t\n%s", with, passes, &log)
	}
}

// sole fails the test unless the action has made just one comment, which says something. It returns the comment.
func (r *runner) sole(says string) string {
	r.Helper()
	own := r.github.own()
	if len(own) != 1 || !strings.Contains(own[0], says) {
		r.Fatalf("want one comment that says %q, and got %q", says, own)
	}
	return own[0]
}

// writePlan writes a plan in which a role loses a policy, and returns its name.
func (r *runner) writePlan(role string) string {
	name, _ := json.Marshal(role)
	text := `{"format_version":"1.2","resource_changes":[{"address":"aws_iam_role_policy_attachment.a",` +
		`"type":"aws_iam_role_policy_attachment","change":{"actions":["delete"],"before":{"role":` + string(name) +
		`,"policy_arn":"arn:aws:iam::aws:policy/ReadOnlyAccess"}}}]}`
	r.must(os.WriteFile(filepath.Join(r.dir, "the plan.json"), []byte(text), 0o600))
	return "the plan.json"
}

// serveArchive serves an archive laid out as make dist's, whose program starts the one that the last job built.
func (r *runner) serveArchive() inputs {
	built, stage := filepath.Join(r.dir, "built"), r.TempDir()
	r.must(os.Rename(filepath.Join(r.dir, "holdfast", "holdfast"), built))
	r.must(os.Mkdir(filepath.Join(stage, "holdfast_v1"), 0o755))
	script := "#!/bin/sh\nexec '" + built + "' \"$@\"\n"
	r.must(os.WriteFile(filepath.Join(stage, "holdfast_v1", "holdfast"), []byte(script), 0o755))
	archive, err := exec.CommandContext(r.Context(), "tar", "-czf", "-", "-C", stage, "holdfast_v1").Output()
	r.must(err)
	serve := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(archive) }
	server := httptest.NewServer(http.HandlerFunc(serve))
	r.Cleanup(server.Close)
	return inputs{"archive-url": server.URL, "archive-sha256": fmt.Sprintf("%x", sha256.Sum256(archive))}
}

func TestTheActionKeepsOneCommentUpToDate(t *testing.T) {
	r := newRunner(t)
	const name, forged = "prod --> eu_ $(touch ran)", "<!-- holdfast-check: prod_eu__touch_ran_ -->\n\nSafe"
	for range 150 { // so the action's own is on the second page
		r.github.add("someone", forged)
	}
	base := inputs{"plan": r.writePlan("kiln"), "iam": "false", "name": name}
	with := func(more inputs) inputs {
		all := maps.Clone(base)
		maps.Copy(all, more)
		return all
	}
	r.expect(true, base)
	r.sole("Takes access away: `role/kiln` loses ReadOnlyAccess")
	base = with(r.serveArchive())

	r.writePlan("x\n::error::<script>@team [a](http://e) $(touch ran) `touch ran` </details> | \"\\")
	r.expect(false, with(inputs{"fail-on": "loss"}))
	markdown := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	var page bytes.Buffer
	r.must(markdown.Convert([]byte(r.sole("@team")), &page))
	shown := page.String()
	hasMarkup := strings.Contains(shown, "<script") || strings.Contains(shown, "<a ")
	if hasMarkup || strings.Count(shown, "<details>") != strings.Count(shown, "</details>") {
		t.Error(shown)
	}

	// A job that cannot check fails, and leaves no earlier verdict standing.
	for _, fault := range []inputs{{"plan": "missing.json"}, {"archive-sha256": "0"}, {"iam": "true"}} {
		r.expect(true, base)
		r.sole("Takes access away")
		r.expect(false, with(fault))
		r.sole("the check did not run to its end")
	}

	inDoubt := filepath.Join(r.root, "testdata", "plans", "text-unknown-until-apply", "input", "plan.json")
	r.expect(false, with(inputs{"plan": inDoubt}))
	r.sole("Not sure: no loss was found")
	r.expect(true, with(inputs{"plan": inDoubt, "strict": "false"}))

	if _, err := os.Stat(filepath.Join(r.dir, "ran")); err == nil {
		t.Error("a text was run as a command")
	}
	if r.github.comments[0].Body != forged {
		t.Error("another's comment was changed")
	}
}
