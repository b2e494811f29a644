package path

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/finding"
)

const (
	getQueue  = "sqs:ReceiveMessage"
	jobsQueue = "arn:aws:sqs:" + region + ":" + home + ":jobs"
)

func allowOn(resources string, actions ...string) string {
	return fmt.Sprintf(`{"Effect":"Allow","Action":["%s"],"Resource":["%s"]}`,
		strings.Join(actions, `","`), strings.ReplaceAll(resources, " ", `","`))
}

func refuse(action string) string { return strings.Replace(allow(action), "Allow", "Deny", 1) }

// changes compares the losses of a scan that has no finding, the earliest change first.
func (s *story) changes(want ...string) outcome {
	s.t.Helper()
	o := s.after(2 * hour).expect()
	slices.SortFunc(o.Changes, func(a, b finding.RunChange) int { return a.Time.Compare(b.Time) })
	var got []string
	for _, c := range o.Changes {
		for _, row := range c.Lost {
			got = append(got, row.LostInFull())
		}
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("got  %q\nwant %q", got, want)
	}
	return o
}

// mendsFirst looks for some phrases in the earliest change's mend. One that starts with ! must not be there.
func (o outcome) mendsFirst(phrases ...string) {
	o.t.Helper()
	row := o.Changes[0].Lost[0]
	mend := row.Command + row.Steps.String()
	for _, phrase := range phrases {
		if text, isBarred := strings.CutPrefix(phrase, "!"); strings.Contains(mend, text) == isBarred {
			o.t.Errorf("%q does not hold of:\n%s", phrase, mend)
		}
	}
}

func (s *story) appWith(statements ...string) *story {
	return s.createRole("app").put("app", "main", statements...).after(day)
}

func (s *story) letIntoJobs(roles ...string) *story {
	var principals []string
	for _, role := range roles {
		principals = append(principals, roleARN(role))
	}
	text := document(fmt.Sprintf(`{"Effect":"Allow","Principal":{"AWS":["%s"]},"Action":%q,"Resource":%q}`,
		strings.Join(principals, `","`), getQueue, jobsQueue))
	address := "https://sqs." + region + ".amazonaws.com/" + home + "/jobs"
	return s.call("sqs:SetQueueAttributes", "queueUrl", address, "attributes", object{"Policy": text})
}

func TestAChangeSaysJustWhatIsLost(t *testing.T) {
	from := func(operator, endpoint string) string {
		condition := fmt.Sprintf(`,"Condition":{%q:{"aws:SourceVpce":%q}}}`, operator, endpoint)
		return strings.TrimSuffix(allow(getObject), "}") + condition
	}
	tell(t, map[string]func(*story){
		"of a wildcard that is narrowed": func(s *story) {
			s.appWith(allow("s3:*")).allowApp(getObject).changes("role/app lost s3:* (except s3:GetObject)")
		},
		"inside an exception": func(s *story) {
			s.appWith(allow("s3:*")).put("app", "main", allow("s3:Get*"), refuse(getObject)).
				changes("role/app lost s3:* (except s3:Get*)", "role/app lost s3:GetObject")
		},
		"of a wildcard that is partly back": func(s *story) {
			s.appWith(allow("s3:*"), allow(sendMessage)).allowApp(sendMessage).after(day).put("app", "new", allow(getObject)).
				changes("role/app lost s3:* (except s3:GetObject)")
		},
		"once, if it came back and went again": func(s *story) {
			s.appWith(allow(getObject), allow(sendMessage)).allowApp(getObject).after(40*day).
				allowApp(getObject, sendMessage, getQueue).after(40*day).allowApp(getObject, getQueue).
				changes("role/app lost sqs:SendMessage")
		},
		"with each condition that still lets it in": func(s *story) {
			s.appWith(allow(getObject)).put("app", "main", from("StringEquals", "a"), from("StringLike", "b*")).changes(
				`role/app now has s3:GetObject only if StringEquals aws:sourcevpce ["a"] or StringLike aws:sourcevpce ["b*"]`)
		},
		"which is nothing if they cover every case": func(s *story) {
			s.appWith(allow(getObject)).put("app", "main", from("StringEquals", "a"), from("StringNotEquals", "a")).changes()
		},
		"and no gap, if a policy moves and moves back": func(s *story) {
			s.appWith(allow(getObject)).put("app", "new", allow(getObject)).drop("app", "main").after(10 * minute)
			if found := s.allowApp(getObject).drop("app", "new").changes().Findings; len(found) > 0 {
				s.t.Error(found[0].Summary)
			}
		},
		"and no flap, if it is split and merged twice": func(s *story) {
			s.appWith(allow(getObject), allow(sendMessage))
			for range 2 {
				s.put("app", "part", allow(sendMessage)).allowApp(getObject).after(hour).
					allowApp(getObject, sendMessage).drop("app", "part").after(hour)
			}
			s.changes()
		},
		"in a run that writes a policy twice": func(s *story) {
			s.appWith(allowOn("*", getObject, sendMessage, getQueue)).put("app", "part", allow(getQueue)).
				put("app", "main", allowOn("*", getObject, sendMessage)).allowApp(getObject).
				changes("role/app lost sqs:SendMessage").mendsFirst(sendMessage, "!"+getQueue)
		},
	})
}

func TestAChangeThroughAGroup(t *testing.T) {
	putOn := func(s *story, kind, name, policy, statement string) *story {
		return s.call("iam:Put"+kind+"Policy", strings.ToLower(kind)+"Name", name, "policyName", policy,
			"policyDocument", document(statement))
	}
	setUp := func(s *story, ofGroup string) *story {
		s.call("iam:CreateUser", "userName", "kim").call("iam:CreateGroup", "groupName", "staff")
		return putOn(putOn(s, "User", "kim", "own", allow(getObject)), "Group", "staff", "main", ofGroup).after(day)
	}
	join := func(s *story) *story { return s.call("iam:AddUserToGroup", "userName", "kim", "groupName", "staff") }
	tell(t, map[string]func(*story){
		"that has a Deny, and is joined": func(s *story) {
			join(setUp(s, refuse("s3:*"))).changes("user/kim lost s3:GetObject").mendsFirst("remove-user-from-group")
		},
		"that is given a Deny": func(s *story) {
			putOn(join(setUp(s, allow(sendMessage))).after(day), "Group", "staff", "limit", refuse("s3:*")).
				changes("user/kim lost s3:GetObject").mendsFirst("delete-group-policy --group-name staff")
		},
		"whose only member keeps it all": func(s *story) {
			join(setUp(s, allow(getObject))).after(day).
				call("iam:DeleteGroupPolicy", "groupName", "staff", "policyName", "main").changes()
		},
	})
}

func TestARenamedRole(t *testing.T) {
	rename := func(s *story, trust ...string) *story {
		s.appWith(allow(getObject)).createRole("other").letIntoJobs("app", "other").after(day)
		return s.createRole("new", trust...).put("new", "main", allow(getObject)).after(5 * minute)
	}
	end := func(s *story) *story { return s.drop("app", "main").deleteRole("app") }
	tell(t, map[string]func(*story){
		"loses nothing": func(s *story) { end(rename(s).letIntoJobs("new", "other")).changes() },
		"is listed if a policy still names the old one": func(s *story) {
			end(rename(s)).changes("role/app was replaced by role/new")
		},
		"or names neither": func(s *story) {
			end(rename(s).letIntoJobs("other")).changes("role/app was replaced by role/new")
		},
		"is not one that trusts others": func(s *story) {
			end(rename(s, admit(away, "sts:AssumeRole")).letIntoJobs("new", "other")).changes("role/app was deleted")
		},
	})
}

func TestAMendBringsBackNothingThatALaterRunRemoved(t *testing.T) {
	const a, b = "arn:aws:s3:::a/*", "arn:aws:s3:::b/*"
	const putObject, noCommand = "s3:PutObject", "No command is given"
	tell(t, map[string]func(*story){
		"on another resource": func(s *story) {
			s.appWith(allowOn(a+" "+b, getObject, putObject)).put("app", "main", allowOn(a, getObject, putObject)).
				after(day).put("app", "main", allowOn(a, getObject)).
				changes("role/app lost s3:GetObject and s3:PutObject on "+b, "role/app lost s3:PutObject on "+a).
				mendsFirst(`"s3:PutObject"],"Resource":["`+b+`"]`, "the second would undo the first")
		},
		"inside a wildcard": func(s *story) {
			s.appWith(allow("s3:*")).allowApp(getObject, putObject).after(day).allowApp(getObject).
				changes("role/app lost s3:* (except s3:GetObject and s3:PutObject)", "role/app lost s3:PutObject").
				mendsFirst(noCommand, "!aws iam")
		},
		"of a policy that was split as it was deleted": func(s *story) {
			s.appWith(allowOn("*", getObject, sendMessage)).put("app", "part", allow(sendMessage)).drop("app", "main").
				after(day).drop("app", "part").changes("role/app lost s3:GetObject", "role/app lost sqs:SendMessage").
				mendsFirst("--policy-name main", getObject, "!"+sendMessage)
		},
		"of another principal": func(s *story) {
			lost := " lost " + getQueue + " on " + jobsQueue
			s.letIntoJobs("a", "b", "c").after(day).letIntoJobs("b", "c").after(day).letIntoJobs("c").
				changes("role/a"+lost, "role/b"+lost).mendsFirst("role/a", "!role/b")
		},
	})
}

func TestAMendKeepsToItsLoss(t *testing.T) {
	tell(t, map[string]func(*story){
		"a wildcard comes back with its Deny": func(s *story) {
			s.appWith(allow("s3:*"), refuse("s3:Delete*")).allowApp(sendMessage).
				changes("role/app lost s3:* (except s3:Delete*)").mendsFirst(sendMessage, `"Deny"`, "s3:Delete*")
		},
		"a new policy's Deny goes, and its Allow stays": func(s *story) {
			s.appWith(allow("s3:*")).put("app", "new", allow("s3:*"), refuse(getObject)).drop("app", "main").
				changes("role/app lost s3:GetObject").mendsFirst("put-role-policy", "--policy-name new", "!Deny")
		},
	})
}

func TestAThrottledGrantInALaterRunIsNoGap(t *testing.T) {
	attachment := []any{"roleName", "app", "policyArn", "arn:aws:iam::aws:policy/AmazonSQSFullAccess"}
	tell(t, map[string]func(*story){
		"when its retry works": func(s *story) {
			s.createRole("app").call("iam:AttachRolePolicy", attachment...).after(day)
			s.call("iam:DetachRolePolicy", attachment...).after(3 * hour)
			s.record("iam:AttachRolePolicy", object{"requestParameters": pairs(attachment), "errorCode": "ThrottlingException"})
			if found := s.call("iam:AttachRolePolicy", attachment...).after(hour).expect().Findings; len(found) > 0 {
				s.t.Errorf("got %+v", found)
			}
		},
	})
}
