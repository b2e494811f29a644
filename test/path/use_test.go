package path

import (
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/detect"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/owner"
	"holdfast/internal/input/applog"
)

const tables = "arn:aws:dynamodb:" + region + ":" + home + ":table/"

func allowTable(action, table string) string {
	return `{"Effect":"Allow","Action":"` + action + `","Resource":"` + tables + table + `"}`
}

var (
	ordersTable = allowTable("dynamodb:*", "orders*")
	otherTable  = allowTable("dynamodb:*", "other")
)

// apiFunction is the function "api", which runs as the role "app".
var apiFunction = caller{home, "app", "api", "Boto3/1.34.42"}

func (s *story) appFunction(name string) *story {
	return s.call("lambda:CreateFunction20150331", "functionName", name, "role", roleARN("app"))
}

func (s *story) newCode(name string) *story {
	return s.call("lambda:UpdateFunctionCode20150331v2", "functionName", name)
}

func (s *story) describeOrders(c caller) *story {
	return s.by(c).call("dynamodb:DescribeTable", "tableName", "orders").by(terraform)
}

// shop has a function that used its table last night.
func (s *story) shop() *story {
	s.createRole("app").put("app", "data", ordersTable).appFunction("api")
	return s.after(day).describeOrders(apiFunction).after(9 * hour)
}

func (s *story) dropTable() *story { return s.put("app", "data", otherTable) }

// lastAccessed records that IAM has seen the role use a service, an hour ago.
func (s *story) lastAccessed(service string) {
	s.add([]*fact.Fact{{
		ID: s.nextID(), Time: s.now, Account: home, Op: fact.OpUsed, Holder: "role/app",
		Uses: []fact.Use{{Service: service, Last: s.now.Add(-hour)}},
	}}, nil)
}

func (o outcome) firstLost() finding.Access {
	o.t.Helper()
	if len(o.Changes) == 0 {
		o.t.Fatal("no change is listed")
	}
	return o.Changes[0].Lost[0]
}

func TestARightTakenFromCodeThatUsesIt(t *testing.T) {
	const warned = "revoked-in-use medium open: role/app inline/data"
	tell(t, map[string]func(*story){
		"before the first refusal": func(s *story) {
			s.shop().dropTable().after(2*hour).expect(warned).
				says("dynamodb:DescribeTable on "+tables+"orders", "No new code went to function/api", "/aws/lambda/api")
		},
		"new code may yet come": func(s *story) {
			if lost := s.shop().dropTable().after(10 * minute).expect().firstLost(); !lost.InUse {
				s.t.Errorf("the change is not marked as in use: %+v", lost)
			}
		},
		"new code came after": func(s *story) { s.shop().dropTable().after(50 * minute).newCode("api").after(day).expect() },
		"new code came first": func(s *story) { s.shop().newCode("api").after(50 * minute).dropTable().after(day).expect() },
		"new code came long before": func(s *story) {
			s.shop().newCode("api").after(2 * hour).dropTable().after(day).expect(warned)
		},
		"another function of the role got new code": func(s *story) {
			s.shop().appFunction("mailer").after(day).dropTable().newCode("mailer").after(day).expect(warned)
		},
		"only another function of the role has old code": func(s *story) {
			s.shop().appFunction("mailer").after(day).dropTable().newCode("api").after(day).expect()
		},
		"the function went too": func(s *story) {
			s.shop().dropTable().call("lambda:DeleteFunction20150331", "functionName", "api").after(day).expect()
		},
		"it was last used eight days ago": func(s *story) {
			lost := s.shop().after(8 * day).dropTable().after(day).expect().firstLost()
			if lost.InUse || lost.LastUsed.IsZero() {
				s.t.Errorf("got %+v", lost)
			}
		},
		"another resource was taken": func(s *story) {
			s.shop().put("app", "data", allowTable("dynamodb:*", "orders")).after(day).expect()
		},
		"the right moved to another policy": func(s *story) {
			s.shop().put("app", "tables", ordersTable).drop("app", "data").after(day).expect()
		},
		"it is put back": func(s *story) {
			s.shop().dropTable().after(3*hour).put("app", "again", ordersTable).after(hour).
				expect("revoked-in-use medium resolved: role/app inline/data")
		},
		"then it is refused": func(s *story) {
			s.shop().dropTable().after(15*hour).deny(apiFunction, 1, "dynamodb:DescribeTable", tables+"orders", noIdentity).
				expect("revoked-in-use high open: role/app inline/data").says("role/app is the role of function/api")
		},
		"the role is watched": func(s *story) {
			s.settings.Watch = []string{"role/app"}
			s.shop().dropTable().after(day).expect("watched-loss high open: role/app inline/data")
		},
		"its workload is not known": func(s *story) {
			s.createRole("app").put("app", "data", ordersTable).after(day).describeOrders(workload("app"))
			s.after(hour).dropTable().after(day).expect(warned).says("What runs as role/app is not known")
		},
		"its function is older than the log, and got new code": func(s *story) {
			s.createRole("app").put("app", "data", ordersTable).after(day).describeOrders(apiFunction)
			s.after(hour).dropTable().newCode("api").after(day).expect()
		},
		"a person used it": func(s *story) {
			kim := caller{home, "app", "kim@example.com", "aws-cli/2.17.0"}
			s.createRole("app").put("app", "data", ordersTable).after(day).describeOrders(kim)
			s.after(hour).dropTable().after(day).expect()
		},
		"an instance used it, whose new code no trail shows": func(s *story) {
			s.createRole("app").put("app", "data", ordersTable)
			s.call("iam:AddRoleToInstanceProfile", "roleName", "app", "instanceProfileName", "web")
			lost := s.after(day).describeOrders(workload("app")).after(hour).dropTable().after(day).expect().firstLost()
			if !lost.InUse || !slices.Equal(lost.Workloads, []string{"instance-profile/web"}) {
				s.t.Errorf("got %+v", lost)
			}
		},
		"the whole of a service that IAM has seen it use": func(s *story) {
			s.createRole("app").put("app", "data", ordersTable).appFunction("api").after(day).lastAccessed("dynamodb")
			s.after(hour).put("app", "data", allow("s3:GetObject")).after(day).expect(warned).says("the service dynamodb")
		},
		"a part of such a service": func(s *story) {
			s.createRole("app").put("app", "data", ordersTable).appFunction("api").after(day).lastAccessed("dynamodb")
			s.after(hour).dropTable().after(day).expect()
		},
		"a trust policy drops a role that assumes it": func(s *story) {
			s.createRole("app").put("app", "hop", allow("sts:AssumeRole")).appFunction("api")
			s.createRole("target", admit(roleARN("app"), "sts:AssumeRole")).after(day)
			s.by(apiFunction).call("sts:AssumeRole", "roleArn", roleARN("target")).by(terraform).after(hour)
			s.trust("target", trustsEC2).after(day).expect("revoked-in-use medium open: role/target trust").
				says("role/app was using what it took: sts:AssumeRole")
		},
	})
}

func TestWorkloadsAreNamed(t *testing.T) {
	named := func(s *story, want ...string) {
		s.settings.Watch = []string{"role/app"}
		found := s.after(day).dropTable().expect("watched-loss high open: role/app inline/data").Findings[0]
		if got := found.Losses[0].Workloads; !slices.Equal(got, want) {
			s.t.Errorf("got %q, want %q", got, want)
		}
	}
	tell(t, map[string]func(*story){
		"not a function that has moved or gone": func(s *story) {
			s.shop().createRole("next").put("next", "data", ordersTable).appFunction("moved").appFunction("gone")
			s.call("lambda:UpdateFunctionConfiguration20150331v2", "functionName", "moved", "role", roleARN("next"))
			named(s.call("lambda:DeleteFunction20150331", "functionName", "gone"), "function/api")
		},
		"a service account": func(s *story) {
			annotations := object{"eks.amazonaws.com/role-arn": roleARN("app")}
			s.createRole("app").put("app", "data", ordersTable)
			s.kube("create", "", "serviceaccounts", "web", object{"metadata": object{"name": "web", "annotations": annotations}})
			named(s, "serviceaccount/apps/web")
		},
		"more than are read": func(s *story) {
			s.settings.Watch = []string{"role/app"}
			s.shop()
			for i := range 30 {
				s.appFunction("preview-" + strings.Repeat("x", i))
			}
			s.after(day).dropTable().expect("watched-loss high open: role/app inline/data").says("perhaps 6 earlier workloads")
		},
	})
}

// logs has the function write a refusal in its own log, and keeps it as a scan would.
func (s *story) logs(action, resource string) *story {
	line := "User: " + apiFunction.arn() + " is not authorized to perform: " + action + " on resource: " + resource
	refusal, _ := applog.Parse(line + noIdentity)
	refusal.Time.UTC = s.after(time.Minute).now
	facts := fact.NewSet(s.facts...)
	detector := detect.New(facts, owner.NewSummarizer(facts, &s.settings), &s.settings, s.now)
	if pinned := detector.Pin(refusal.Fact()); pinned != nil {
		s.facts = append(s.facts, pinned)
	}
	return s
}

func TestALoggedRefusalCountsOnlyAgainstALoss(t *testing.T) {
	const private = "customer-4111"
	keepsNothing := func(s *story) {
		if kept := string(s.encode(s.facts)); strings.Contains(kept, private) {
			s.t.Errorf("the log's resource is in %s", kept)
		}
	}
	tell(t, map[string]func(*story){
		"of the caller's policy": func(s *story) {
			s.shop().dropTable().newCode("api").logs("dynamodb:PutItem", tables+"orders-"+private).
				expect("revoked-in-use high open: role/app inline/data").says(tables+"orders*", "workload's own log")
			keepsNothing(s)
		},
		"of a bucket's policy": func(s *story) {
			reader := `{"Effect":"Allow","Principal":{"AWS":"` + roleARN("app") + `"},"Action":"s3:GetObject",` +
				`"Resource":"arn:aws:s3:::invoices/*"}`
			put := func(text string) { s.call("s3:PutBucketPolicy", "bucketName", "invoices", "bucketPolicy", text) }
			s.shop()
			put(document(reader))
			s.after(day)
			put(document(strings.Replace(reader, "role/app", "role/other", 1)))
			s.logs("s3:GetObject", "arn:aws:s3:::invoices/"+private).
				expect("revoked-in-use high open: bucket/invoices resource-policy")
			keepsNothing(s)
		},
		"a call that it never had": func(s *story) {
			s.shop().dropTable().newCode("api").logs("sqs:SendMessage", "arn:aws:sqs:"+region+":"+home+":jobs").
				expect().lists()
		},
		"a resource that it never had": func(s *story) {
			s.shop().dropTable().newCode("api").logs("dynamodb:PutItem", tables+"payroll").expect().lists()
		},
		"nothing was lost": func(s *story) { s.shop().logs("dynamodb:PutItem", tables+"orders").expect().lists() },
	})
}
