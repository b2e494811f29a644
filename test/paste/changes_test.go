package paste

import (
	"strings"
	"testing"
)

// These losses are in no finding. Once the report's commands are pasted, a scan must list no loss at all: neither the
// one that was mended, nor one that the mend made.
func TestTheCommandsOfAChangeEndItsLoss(t *testing.T) {
	const get, put, send = "s3:GetObject", "s3:PutObject", "sqs:SendMessage"
	attach := func(s *story, name, arn string) { s.call(name, object{"roleName": "app", "policyArn": arn}) }
	for name, tell := range map[string]func(*story){
		"an inline policy trades one action for another": func(s *story) {
			s.putOnApp("main", allow("*", get, put))
			s.putOnApp("main", allow("*", get, send))
		},
		"a managed policy does": func(s *story) {
			arn := s.createPolicy("/", "shared", allow("*", get, put))
			attach(s, "AttachRolePolicy", arn)
			s.version(arn, 2, allow("*", get, send))
		},
		"a policy is detached and deleted": func(s *story) {
			arn := s.createPolicy("/team/", "own", allow(buckets(2), get))
			attach(s, "AttachRolePolicy", arn)
			attach(s, "DetachRolePolicy", arn)
			s.call("DeletePolicy", object{"policyArn": arn})
		},
		"a new policy brings a Deny": func(s *story) {
			s.putOnApp("main", allow("*", "s3:*"))
			s.putOnApp("limit", strings.Replace(allow("*", put), "Allow", "Deny", 1))
		},
		"the role trusts another service": func(s *story) {
			s.call("UpdateAssumeRolePolicy", object{"roleName": "app", "policyDocument": trusting("lambda")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.createApp()
			s.now = s.now.AddDate(0, 0, 1)
			tell(s)
			p := s.paste()
			p.says("No findings, but 1 change")
			for _, c := range p.after.Changes {
				t.Errorf("after the commands: %s\n%s", c.Summary, p.blocks)
			}
		})
	}
}
