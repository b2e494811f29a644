package access

import (
	"fmt"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

const (
	account   = "123456789012"
	partner   = "210987654321"
	appRole   = "arn:aws:iam::" + account + ":role/app"
	otherRole = "arn:aws:iam::" + account + ":role/other"
	github    = "arn:aws:iam::" + account + ":oidc-provider/token.example.com"
	object    = "arn:aws:s3:::data/a.txt"
	queue     = "arn:aws:sqs:eu-west-1:" + account + ":jobs"
	key       = "arn:aws:kms:eu-west-1:" + account + ":key/k"
)

var app = fact.Requester{ARN: appRole}

// link has one policy for each statement. A statement may use ' for ".
func link(t *testing.T, statements ...string) Link {
	t.Helper()
	l := Whole()
	for i, s := range statements {
		d, err := policy.Parse(`{"Version":"2012-10-17","Statement":[` + strings.ReplaceAll(s, "'", `"`) + `]}`)
		if err != nil {
			t.Fatal(err)
		}
		l.Policies = append(l.Policies, Policy{Name: fmt.Sprint("p", i), Document: d})
	}
	return l
}

func allow(action, resource string) string {
	return fmt.Sprintf(`{'Effect':'Allow','Action':'%s','Resource':'%s'}`, action, resource)
}

func deny(action, resource string) string {
	return strings.Replace(allow(action, resource), "Allow", "Deny", 1)
}

// to gives a statement a principal, and when a condition.
func to(principal, statement string) string {
	return strings.TrimSuffix(statement, "}") + `,'Principal':{'AWS':'` + principal + `'}}`
}

func when(condition, statement string) string {
	return strings.TrimSuffix(statement, "}") + `,'Condition':{` + condition + `}}`
}

// fromOffice adds a condition whose key follows from no request.
func fromOffice(statement string) string {
	return when(`'IpAddress':{'aws:SourceIp':'192.0.2.0/24'}`, statement)
}
