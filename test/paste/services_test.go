package paste

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
	"holdfast/test/examples"
)

// on logs a call on a service other than IAM.
func (s *story) on(source, name string, parameters object) *record {
	r := s.call(name, parameters)
	r.Source = source + ".amazonaws.com"
	return r
}

// pasteAll runs every block of a story's report, and returns the blocks.
func (c *cloud) pasteAll(s *story) []string {
	c.t.Helper()
	writeJSON(c.t, s.folder+"/trail.json", object{"Records": s.records})
	var blocks []string
	for _, match := range shellFence.FindAllStringSubmatch(scan(c.t, "markdown", s.folder), -1) {
		c.mustRun(match[1])
		blocks = append(blocks, match[1])
	}
	return blocks
}

// TestEveryKindsPolicyHasACommandThatTheCLITakes has two stacks make each service's own examples of a write.
func TestEveryKindsPolicyHasACommandThatTheCLITakes(t *testing.T) {
	c := newCloud(t, account)
	for _, described := range service.All() {
		s, written := newStory(t), map[fact.Holder]bool{}
		for _, e := range examples.Of(t, described).Calls {
			if e.Fact == nil || e.Fact.Op != fact.OpGrant || e.Fact.Document != examples.Policy || written[e.Fact.Holder] {
				continue
			}
			written[e.Fact.Holder] = true
			for _, stack := range []string{"first", "second"} {
				text, _ := json.Marshal(admitting(stack, described.Name))
				var parameters object
				request := strings.Replace(string(e.Request), `"`+examples.Policy+`"`, string(text), 1)
				if err := json.Unmarshal([]byte(request), &parameters); err != nil {
					t.Fatal(err)
				}
				s.caller = stack
				s.on(described.Name, e.Event, parameters)
			}
		}
		if len(written) == 0 {
			continue
		}
		blocks := strings.Join(c.pasteAll(s), "\n")
		if strings.Count(blocks, "role/first") != len(written) {
			t.Errorf("for %v, the commands are:\n%s", written, blocks)
		}
	}
}

func TestALogsPolicyIsMendedForBothItsWriters(t *testing.T) {
	c, s := newCloud(t, account), newStory(t)
	c.hasResources = true
	for _, stack := range []string{"first", "second"} {
		s.caller = stack
		s.on("logs", "PutResourcePolicy", object{"policyName": "shared", "policyDocument": admitting(stack, "logs")})
	}
	c.pasteAll(s)
	if got := c.mustRun("aws logs describe-resource-policies"); !strings.Contains(got, "role/first") ||
		!strings.Contains(got, "role/second") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAnECSServiceGetsItsTaskRoleBack(t *testing.T) {
	c, s := newCloud(t, account), newStory(t)
	c.hasResources = true
	const register = `aws ecs register-task-definition --family web ` +
		`--container-definitions '[{"name":"a","image":"a","memory":9}]'`
	c.mustRun(strings.Join([]string{
		"aws ecs create-cluster --cluster-name prod", register + " --task-role-arn " + roleARN("web"), register,
		"aws ecs create-service --cluster prod --service-name shop --task-definition web:2 --desired-count 0",
	}, "\n"))
	for i, role := range []string{"web", ""} {
		revision := fmt.Sprintf("arn:aws:ecs:us-east-1:%s:task-definition/web:%d", account, i+1)
		s.caller = fmt.Sprint("stack-", i)
		s.on("ecs", "RegisterTaskDefinition", object{"family": "web", "taskRoleArn": role}).Response =
			object{"taskDefinition": object{"taskDefinitionArn": revision}}
		s.on("ecs", "UpdateService", object{"cluster": "prod", "service": "shop", "taskDefinition": revision})
	}
	c.pasteAll(s)
	got := c.mustRun(`aws ecs describe-task-definition --query taskDefinition.taskRoleArn --task-definition ` +
		`"$(aws ecs describe-services --cluster prod --services shop --query 'services[0].taskDefinition' --output text)"`)
	if !strings.Contains(got, roleARN("web")) {
		t.Errorf("the service's task role is %s", got)
	}
}

func TestAnAssociationIsMadeAgainWithItsTargetRole(t *testing.T) {
	c, s := newCloud(t, account), newStory(t)
	association := object{
		"name": "prod", "associationId": "a-1", "namespace": "apps", "serviceAccount": "web",
		"roleArn": roleARN("hop"), "targetRoleArn": roleARN("reader"),
	}
	s.on("eks", "CreatePodIdentityAssociation", association)
	s.caller = "other"
	s.on("eks", "DeletePodIdentityAssociation", object{"name": "prod", "associationId": "a-1"})
	blocks := c.pasteAll(s)
	if len(blocks) != 1 || !strings.Contains(blocks[0],
		"--role-arn "+roleARN("hop")+" --target-role-arn "+roleARN("reader")) {
		t.Errorf("got %q", blocks)
	}
}
