// Package paste runs the commands that a report prints, block by block, in a real shell with the real AWS CLI, and
// checks that they mend the loss. IAM is moto behind AWS's limits, and EKS is a stand-in. All of it is on loopback.
package paste

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/internal/cli"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/test/cases"
	"holdfast/test/emulator/moto"
)

var (
	server    *moto.Server
	startMoto = sync.OnceValue(func() (err error) {
		server, err = moto.Start(context.Background())
		return err
	})
	findAWS = sync.OnceValues(func() (string, error) { return moto.Tool(context.Background(), "aws") })
)

var long = flag.Bool("long", false, "paste the commands of every case and not only of a sample")

func TestMain(m *testing.M) {
	m.Run()
	if server != nil {
		server.Stop()
	}
}

func motoURL(t *testing.T) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs moto and the AWS CLI")
	}
	if err := startMoto(); err != nil {
		t.Fatal(err)
	}
	return server.URL
}

// standIns replace the programs that have nothing to talk to here, and take the wait out of a polling loop.
const standIns = `kubectl() { echo "kubectl $*"; while read -r line; do :; done; }
holdfast() { echo "holdfast $*"; }
sleep() { :; }
`

// shell runs a block as a person would, and returns all that it printed. Errors inside a block can be hidden by what
// follows them, so anything on standard error fails it too.
func (c *cloud) shell(block string) (string, bool) {
	c.t.Helper()
	aws, err := findAWS()
	if err != nil {
		c.t.Fatal(err)
	}
	var out, complaints strings.Builder
	cmd := exec.CommandContext(c.t.Context(), "sh", "-c", standIns+block)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.t.TempDir(), &out, &complaints
	cmd.Env = append(moto.Env(c.url), "HOME="+cmd.Dir, "PATH="+filepath.Dir(aws)+":/usr/bin:/bin", "AWS_MAX_ATTEMPTS=1")
	err = cmd.Run()
	return out.String() + complaints.String(), err == nil && complaints.Len() == 0
}

func scan(t *testing.T, format string, args ...string) string {
	t.Helper()
	var out, complaints strings.Builder
	args = append([]string{"scan", "--format", format}, args...)
	if status := cli.Run(t.Context(), args, strings.NewReader(""), &out, &complaints, time.Now); status != 0 {
		t.Fatalf("scan gave %d: %s", status, &complaints)
	}
	return out.String()
}

func findings(t *testing.T, args ...string) finding.Report {
	t.Helper()
	var report finding.Report
	if err := json.Unmarshal([]byte(scan(t, "json", args...)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

// pasted is what came of pasting a report.
type pasted struct {
	*cloud
	report, output string
	blocks         []string
	// after is a scan of the log with what the commands did.
	after finding.Report
}

var shellFence = regexp.MustCompile("(?s)\n```sh\n(.*?)\n```\n")

// paste scans a folder, builds the account that the log left, runs every block in the report, and checks the result.
func paste(t *testing.T, folder string, flags []string) *pasted {
	t.Helper()
	args := append(slices.Clip(flags), folder)
	p := &pasted{report: scan(t, "markdown", args...)}
	for _, match := range shellFence.FindAllStringSubmatch(p.report, -1) {
		p.blocks = append(p.blocks, match[1])
	}
	if len(p.blocks) == 0 {
		return p
	}

	before := findings(t, args...)
	var owners []string
	for _, f := range before.Findings {
		owners = append(owners, f.Account)
	}
	for _, c := range before.Changes {
		owners = append(owners, c.Account)
	}
	p.cloud = newCloud(t, cmp.Or(owners[0], account))
	p.clock = before.EvaluatedAt
	p.replay(readTrail(t, folder))
	for _, f := range before.Findings {
		for _, l := range f.Losses {
			if l.Grant.Type() == fact.ClusterAccess {
				p.ensureHolder("Role", l.Holder.Name())
			}
		}
	}
	for _, c := range before.Changes {
		for _, l := range c.Lost {
			if l.Grant.Type() == fact.ClusterAccess {
				p.ensureHolder("Role", l.Holder.Name())
			}
		}
	}
	for _, block := range p.blocks {
		output, worked := p.shell(block)
		if !worked {
			t.Fatalf("this failed:\n%.2000s\n%s", block, output)
		}
		p.output += output
	}
	p.checkEntries(before)
	p.checkIAM(args)
	return p
}

// checkEntries looks for the access entry of each principal whose finding has a command that makes one.
func (p *pasted) checkEntries(before finding.Report) {
	p.t.Helper()
	for _, f := range before.Findings {
		for _, l := range f.Losses {
			if !strings.Contains(f.Fix+l.Command, "create-access-entry") {
				continue
			}
			if entry := p.eks.entryOf(l.Holder.Name()); entry == nil || !entry.Pasted {
				p.t.Errorf("%s has no new access entry", l.Holder)
			}
		}
	}
}

// checkIAM scans the log again with what the commands did. Every loss in IAM must then be over. A stranded cluster
// lasts until it is deleted, so there the deletion must be allowed.
func (p *pasted) checkIAM(args []string) {
	p.t.Helper()
	if len(readTrail(p.t, args[len(args)-1])) == 0 {
		return // the log is all a cluster's
	}
	trail := filepath.Join(p.t.TempDir(), "pasted.json")
	writeJSON(p.t, trail, object{"Records": append([]record{}, p.trail...)})
	p.after = findings(p.t, append(args, trail)...)
	for _, f := range p.after.Findings {
		for _, l := range f.Losses {
			switch {
			case f.Kind == finding.StrandedCluster:
				p.checkAllowed(l, "eks:DeleteCluster", f.Cluster.ARN(f.Account), args[len(args)-1], trail)
			case l.Lasts() && isInIAM(l) && !strings.HasPrefix(l.Command, "holdfast "):
				p.t.Errorf("%s is not mended: %s\n%.2000s", f.Summary, l.Detail(), l.Command)
			}
		}
	}
}

// isInIAM reports whether a loss is mended by a call to IAM, which are the ones that the cloud adds to the log.
func isInIAM(l finding.Loss) bool {
	edge := l.Grant.Type()
	isPrincipal := slices.Contains([]string{fact.Role, fact.User, fact.Group}, l.Holder.Kind())
	return isPrincipal && edge.InSnapshots && edge.Effect != fact.Connects
}

func (p *pasted) checkAllowed(l finding.Loss, action, resource string, logs ...string) {
	p.t.Helper()
	args := []string{"why", string(l.Holder), action, resource, "--format", "json"}
	for _, log := range logs {
		args = append(args, "--from", log)
	}
	var out strings.Builder
	cli.Run(p.t.Context(), args, strings.NewReader(""), &out, os.Stderr, time.Now)
	if !strings.Contains(out.String(), `"decision": "allowed"`) {
		p.t.Errorf("%s is still not allowed %s:\n%s", l.Holder, action, &out)
	}
}

// Each command starts the AWS CLI, which is slow, so without -long this takes one case in four.
func TestEveryCommandOfACaseMendsItsLoss(t *testing.T) {
	motoURL(t)
	all, err := cases.All()
	if err != nil {
		t.Fatal(err)
	}
	commands, err := cases.Commands()
	if err != nil {
		t.Fatal(err)
	}
	for i, c := range append(all, commands...) {
		sampled := *long || i%4 == 0
		if !sampled {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			p := paste(t, c.Input, c.ScanFlags())
			t.Logf("%d blocks", len(p.blocks))
		})
	}
}
