package scan_test

import (
	"fmt"
	"testing"

	"holdfast/internal/input/scan"
)

func TestDenialsOfCallersWithNoHistoryAreListed(t *testing.T) {
	refuse := func(id string, minute int, identity string) string {
		return call(id, minute, "ec2", "RunInstances", `"errorCode":"AccessDenied","userIdentity":{"arn":"",`+identity+`}`)
	}
	const vendor = `"type":"AWSAccount","accountId":"444455556666"`
	result := run(t, scan.Options{},
		refuse("late", 9, vendor), refuse("early", 3, vendor), refuse("early", 3, vendor),
		refuse("root", 4, `"type":"Root","arn":"arn:aws:iam::123456789012:root"`),
		refuse("service", 5, `"type":"AWSService","invokedBy":"autoscaling.amazonaws.com"`),
		refuse("in its own log", 6, `"type":"AWSAccount","accountId":"123456789012"`))
	var got []string
	for _, row := range result.Strangers {
		got = append(got, fmt.Sprint(row.Principal, " ", row.Action, " ", row.Count, " from ", row.First.Minute()))
	}
	expect(t, got, []string{
		"444455556666 ec2:RunInstances 2 from 3",
		"arn:aws:iam::123456789012:root ec2:RunInstances 1 from 4",
		"autoscaling.amazonaws.com ec2:RunInstances 1 from 5",
	})
}
