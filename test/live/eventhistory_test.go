package live

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/cli"
	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/records"
)

// expect runs a command that should succeed and print some phrases.
func (b *bareAccount) expect(command string, phrases ...string) {
	var out bytes.Buffer
	status := cli.Run(b.t.Context(), strings.Fields(command), nil, &out, &out, time.Now)
	if status != 0 {
		b.t.Errorf("%s: exit %d:\n%s", command, status, &out)
	}
	printed := strings.Join(strings.Fields(out.String()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(printed, phrase) {
			b.t.Errorf("%s does not say %q:\n%s", command, phrase, &out)
		}
	}
}

// These are the manual's commands for an account with no trail. The event history answers two searches a second, so
// they take a minute.
func TestTheEventHistoryNeedsNoTrail(t *testing.T) {
	if !*long {
		t.Skip("needs -long")
	}
	b := startBare(t, []string{"scan", "hazards", "show"})
	b.furnish()
	record := func(role, name, parameters string) {
		deploy := records.Session{Account: audit, Role: role, Name: "1", UserAgent: terraform}
		b.events[name] = deploy.Record(records.Call{
			ID: name, Time: time.Now().Add(-20 * time.Minute), Service: "iam", Name: name, Parameters: parameters,
		})
	}
	shared := must(iam.NewFromConfig(moto.Config(plain.URL)).CreatePolicy(t.Context(),
		&iam.CreatePolicyInput{PolicyName: new("shared"), PolicyDocument: new(allowingOn("sns:*", "*"))})).Policy.Arn
	must(iam.NewFromConfig(moto.Config(plain.URL)).AttachRolePolicy(t.Context(),
		&iam.AttachRolePolicyInput{RoleName: new("reader"), PolicyArn: shared}))
	record("ci", "AttachRolePolicy", fmt.Sprintf(`{"roleName":"reader","policyArn":%q}`, *shared))
	record("sweeper", "ListEntitiesForPolicy", fmt.Sprintf(`{"policyArn":%q}`, *shared))
	record("other-team", "DeleteRolePolicy", `{"roleName":"policy","policyName":"own"}`)

	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() {
		b.expect("scan --profile scan --event-history --since 24h", "role/policy", "role/other-team", "sqs:SendMessage")
	})
	asking.Go(func() {
		b.expect("hazards --profile hazards --event-history --since 90d", "role/reader can lose", "role/sweeper")
	})
	snapshot := filepath.Join(t.TempDir(), "account.json")
	b.expect("snapshot --profile show --output " + snapshot)
	b.expect("show role/reader --snapshot "+snapshot, "s3:GetObject", "function/shop")
}
