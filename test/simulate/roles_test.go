package simulate

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/settings"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

// Every call that a handler makes is held to the role that the CDK app gives its function.

const firstAccount = "111100000001"

// deployed is the audit stack of an installation that has every function.
var deployed struct {
	*emulator.Stack
	settings settings.Settings
	// roles has each function's statements, and decided the answers so far.
	roles   map[string][]policy.Statement
	decided sync.Map
}

func TestMain(m *testing.M) {
	s := &deployed.settings
	*s = settings.Default()
	s.Accounts = []settings.Account{{ID: firstAccount}}
	s.Slack.Secret, s.Slack.Channel = slackSecret, "#alerts"
	s.Restore.Mode, s.Restore.DeployRoles = settings.RestoreAuto, []string{"role/deploy-*"}
	s.Restore.Policies = []string{string(s3Policy)}
	assembly, err := emulator.Synthesize(context.Background(), s, region)
	if err != nil {
		log.Fatal(err)
	}
	deployed.Stack, err = emulator.LoadStack(filepath.Join(assembly.Dir, s.Name+".template.json"), moto.Account, region)
	if err != nil {
		log.Fatal(err)
	}
	deployed.roles = map[string][]policy.Statement{}
	for _, name := range []string{"ingest", "dispatch", "evaluate", "restore", "snapshot", "slack"} {
		deployed.roles[name] = deployed.Named("IAM::Role", s.FunctionRole(name)).Statements()
	}
	os.Exit(m.Run())
}

// need is a permission on one of the stack's resources, or on some partitions of its table.
type need struct{ action, resource, partition string }

func onTable(action, partition string) need {
	if prefix, _, isPrefixed := strings.Cut(partition, "#"); isPrefixed {
		partition = prefix + "#" // the roles tell partitions apart by no more
	}
	return need{"dynamodb:" + action, "table/" + deployed.settings.Name, partition}
}

func onQueue(name string) need {
	return need{action: "sqs:SendMessage", resource: deployed.settings.Named(name)}
}
func onTopic(name string) need {
	return need{action: "sns:Publish", resource: deployed.settings.Named(name)}
}
func onRole(name string) need { return need{action: "sts:AssumeRole", resource: "role/" + name} }

// authorize fails the world if the calling function's role does not allow something. The relay is in another stack.
func (w *world) authorize(ctx context.Context, n need) {
	p := processOf(ctx)
	if p == nil || p.name == "relay" {
		return
	}
	type question struct {
		function string
		need
	}
	allowed, decided := deployed.decided.Load(question{p.name, n})
	if !decided {
		allowed = emulator.Allows(deployed.roles[p.name], n.inFull())
		deployed.decided.Store(question{p.name, n}, allowed)
	}
	if allowed != true {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.fail("the role of %s does not allow %v", p.name, n)
	}
}

func (n need) inFull() emulator.Need {
	service, _, _ := strings.Cut(n.action, ":")
	arn := fact.ARN{Partition: "aws", Service: service, Region: region, Account: moto.Account, Resource: n.resource}
	if service == "sts" {
		arn.Service, arn.Region, arn.Account = "iam", "", firstAccount
	}
	return emulator.Need{Action: n.action, Resource: arn.String(), Context: map[string][]string{
		"dynamodb:LeadingKeys": {n.partition}, "aws:ResourceAccount": {arn.Account},
	}}
}
