package emulator

// This file holds the places where moto has no answer, or does something that AWS does not.

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator/moto"
)

// answerForMoto answers the calls that moto cannot. It reports false for any other.
func (c *Cloud) answerForMoto(call *Call) (answer, bool) {
	byRole := call.Caller != ""
	switch {
	case call.Action == "PutEvents" && byRole:
		return c.putEvents(call), true
	case call.Action == "DescribeStackResources" && byRole:
		return c.describeStackResources(call), true
	case call.Action == "DescribeStacks" && byRole:
		return describeStacks(call), true
	case call.Action == "FilterLogEvents" && c.WorkloadLogs.Groups != nil:
		return c.WorkloadLogs.filter(call), true
	case call.Action == "ListStackInstances":
		return c.listStackInstances(call), true
	case call.Action == "GetAccountSettings":
		const limits = `{"AccountLimit":{"ConcurrentExecutions":%[1]d,"UnreservedConcurrentExecutions":%[1]d}}`
		return succeeded(fmt.Appendf(nil, limits, c.Concurrency)), true
	default:
		return c.LastAccessed.answer(call)
	}
}

// putEvents keeps a relay's events for PutLogs to route. Moto would stamp them with the bus's account, and not with
// the sender's.
func (c *Cloud) putEvents(call *Call) answer {
	for _, e := range call.json.Entries {
		c.relayed = append(c.relayed, cloudtrail.Envelope{
			Source: e.Source, DetailType: e.DetailType, Account: call.account, Region: call.Region, Detail: []byte(e.Detail),
		})
	}
	return succeeded([]byte(`{"FailedEntryCount":0,"Entries":[{"EventId":"local"}]}`))
}

// describeStackResources answers from RoleStacks, since moto cannot find a stack by a resource's physical id.
func (c *Cloud) describeStackResources(call *Call) answer {
	role := call.form.Get("PhysicalResourceId")
	stack := c.RoleStacks[role]
	if stack == "" {
		return failed(call, http.StatusBadRequest, "ValidationError", "Stack for "+role+" does not exist")
	}
	type resource struct {
		StackName, ResourceType string
		StackID                 string `xml:"StackId"`
		PhysicalID              string `xml:"PhysicalResourceId"`
	}
	return listed(call, "StackResources", []resource{{stack, "AWS::IAM::Role", stack, role}})
}

func describeStacks(call *Call) answer {
	return listed(call, "Stacks", []struct{ StackName string }{{call.form.Get("StackName")}})
}

// StackInstance is how a StackSet stands in one account and region.
type StackInstance struct {
	Account, Region, Status string
	DetailedStatus          string `xml:"StackInstanceStatus>DetailedStatus"`
	Reason                  string `xml:"StatusReason,omitempty"`
}

func (c *Cloud) listStackInstances(call *Call) answer {
	name := call.form.Get("StackSetName")
	instances, exists := c.StackInstances[name]
	if !exists {
		return failed(call, http.StatusNotFound, "StackSetNotFoundException", "StackSet "+name+" not found")
	}
	return listed(call, "Summaries", instances)
}

// listed is the answer to a call whose result is one list.
func listed[T any](call *Call, name string, members []T) answer {
	list, err := xml.Marshal(struct {
		XMLName xml.Name
		Members []T `xml:"member"`
	}{xml.Name{Local: name}, members})
	if err != nil {
		return failed(call, http.StatusInternalServerError, "InternalFailure", err.Error())
	}
	return succeeded(fmt.Appendf(nil, `<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>`, call.Action, list))
}

// asSNSDelivers returns the body of a Publish without what SNS would drop. SNS accepts attributes along with a
// MessageStructure of json, and does not deliver them. Moto does.
func asSNSDelivers(call *Call) []byte {
	if call.form.Get("MessageStructure") != "json" {
		return call.Body
	}
	form := maps.Clone(call.form)
	maps.DeleteFunc(form, func(field string, _ []string) bool { return strings.HasPrefix(field, "MessageAttributes.") })
	return []byte(form.Encode())
}

// RefuseMissingRoles is a front for moto, for the CDK command line. As AWS does, it refuses to assume a role that does
// not exist, or to have CloudFormation act as one. Moto would accept both, and so hide a missing bootstrap.
func RefuseMissingRoles(server *moto.Server) (http.Handler, error) {
	target, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		call := parseCall(r, body)
		executionRole, assumedRole := call.form.Get("RoleARN"), call.form.Get("RoleArn")
		switch {
		case call.Service == "cloudformation" && isMissingRole(r.Context(), server, executionRole):
			message := "Role " + executionRole + " is invalid or cannot be assumed"
			failed(call, http.StatusBadRequest, "ValidationError", message).write(w)
		case call.Action == "AssumeRole" && isMissingRole(r.Context(), server, assumedRole):
			message := "not authorized to perform: sts:AssumeRole on resource: " + assumedRole
			failed(call, http.StatusForbidden, "AccessDenied", message).write(w)
		default:
			proxy.ServeHTTP(w, r)
		}
	}), nil
}

// isMissingRole reports whether an ARN is given, and names no role.
func isMissingRole(ctx context.Context, server *moto.Server, roleARN string) bool {
	if roleARN == "" {
		return false
	}
	arn, _ := fact.ParseARN(roleARN)
	client := iam.NewFromConfig(server.ConfigFor(arn.Account, moto.Region))
	_, err := client.GetRole(ctx, &iam.GetRoleInput{RoleName: new(path.Base(arn.Resource))})
	return err != nil
}
