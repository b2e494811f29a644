package cli_test

import (
	"io"
	"strings"
	"testing"
	"time"

	"holdfast/internal/cli"
)

func TestOnlyFailOnLossCountsAChange(t *testing.T) {
	write := func(day, name, actions string) string {
		return `{"eventVersion":"1.10","eventID":"` + day + name + `","eventTime":"2026-03-0` + day + `T09:00:00Z",` +
			`"eventSource":"iam.amazonaws.com","eventName":"PutRolePolicy","awsRegion":"us-east-1",` +
			`"recipientAccountId":"123456789012","userAgent":"Terraform/1.9.5",` +
			`"userIdentity":{"type":"AssumedRole","arn":"arn:aws:sts::123456789012:assumed-role/ci/run"},` +
			`"requestParameters":{"roleName":"app","policyName":"` + name + `","policyDocument":` +
			`"{\"Statement\":[{\"Effect\":\"Allow\",\"Action\":\"` + actions + `\",\"Resource\":\"*\"}]}"}}` + "\n"
	}
	narrowed := write("2", "main", "s3:*") + write("3", "main", "s3:GetObject")
	moved := narrowed + write("3", "rest", "s3:*")
	for _, c := range []struct {
		name, log, failOn string
		want              int
	}{
		{"a loss", narrowed, "loss", 1},
		{"a loss is no finding", narrowed, "low", 0},
		{"a refactor", moved, "loss", 0},
	} {
		args := []string{"scan", "-", "--fail-on", c.failOn}
		if got := cli.Run(t.Context(), args, strings.NewReader(c.log), io.Discard, io.Discard, time.Now); got != c.want {
			t.Errorf("%s: --fail-on %s exits with %d, want %d", c.name, c.failOn, got, c.want)
		}
	}
}
