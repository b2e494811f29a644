package emulator

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"strings"

	"holdfast/internal/core/fact"
)

// Call is one request that went through the proxy.
type Call struct {
	Caller          string // a role's ARN, and empty for an administrator
	Service, Action string
	Region          string
	Body            []byte
	Needs           []Need

	accessKey, account string
	// A service takes either a form or JSON. The form is nil for the latter.
	form url.Values
	json jsonInput
}

// jsonInput holds the fields of JSON requests that the proxy reads.
type jsonInput struct {
	TableName, IndexName, QueueURL, Name, SecretID string
	Key, Item, ExpressionAttributeValues           map[string]struct{ S string }
	LogGroupName                                   string
	TransactItems                                  []map[string]jsonInput
	Entries                                        []struct{ EventBusName, Source, DetailType, Detail string }
}

func parseCall(r *http.Request, body []byte) *Call {
	call := &Call{Body: body}
	// A signature's credential is KEY/DATE/REGION/SERVICE/aws4_request.
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	if scope := strings.Split(credential, "/"); len(scope) >= 4 {
		call.accessKey, call.Region, call.Service = scope[0], scope[2], scope[3]
	}
	target := r.Header.Get("X-Amz-Target")
	switch {
	case target != "":
		call.Action = target[strings.LastIndexByte(target, '.')+1:]
		_ = json.Unmarshal(body, &call.json) // moto refuses what is not JSON
	case restReads[call.Service] != nil:
		call.Action = restAction(call.Service, r)
	default:
		call.form, _ = url.ParseQuery(string(body))
		call.Action = call.form.Get("Action")
	}
	return call
}

// arn is the ARN of one of the called service's resources, in the caller's account and region.
func (c *Call) arn(resource string) string {
	arn := fact.ARN{
		Partition: fact.Partition(c.Region), Service: c.Service, Region: c.Region, Account: c.account, Resource: resource,
	}
	if c.Service == "iam" {
		arn.Region = ""
	}
	return arn.String()
}

// needs works out what IAM would check.
func (c *Call) needs() []Need {
	switch {
	case c.Action == "TransactWriteItems":
		var all []Need
		for _, item := range c.json.TransactItems {
			for action, in := range item {
				all = append(all, c.itemNeed(action+"Item", in))
			}
		}
		return all
	case c.Service == "dynamodb":
		return []Need{c.itemNeed(c.Action, c.json)}
	}
	need := Need{Action: c.Service + ":" + c.Action, Resource: c.resource(), Context: map[string][]string{}}
	if role, isARN := fact.ParseARN(c.form.Get("RoleArn")); isARN {
		need.Context["aws:ResourceAccount"] = []string{role.Account}
	}
	need.Context["iam:PolicyARN"] = c.form["PolicyArn"]
	return []Need{need}
}

func (c *Call) itemNeed(action string, in jsonInput) Need {
	resource := "table/" + in.TableName
	if in.IndexName != "" {
		resource += "/index/" + in.IndexName
	}
	// A request has exactly one of the three.
	partition := in.Key["pk"].S + in.Item["pk"].S + in.ExpressionAttributeValues[":pk"].S
	return Need{
		Action: "dynamodb:" + action, Resource: c.arn(resource),
		Context: map[string][]string{"dynamodb:LeadingKeys": {partition}},
	}
}

// resource is what a call acts on. For a call that it does not know it is "*", which no role here has by accident.
func (c *Call) resource() string {
	switch {
	case c.Service == "sqs" && c.json.QueueURL != "":
		return c.arn(path.Base(c.json.QueueURL))
	case c.Service == "ssm":
		return c.arn("parameter" + c.json.Name)
	case c.Service == "secretsmanager":
		return c.arn("secret:" + c.json.SecretID + "-AbCdEf")
	case c.Action == "FilterLogEvents":
		return c.arn("log-group:" + c.json.LogGroupName + ":log-stream:")
	case c.Action == "PutEvents":
		return c.json.Entries[0].EventBusName
	case c.form.Has("TopicArn"):
		return c.form.Get("TopicArn")
	case c.form.Has("RoleArn"):
		return c.form.Get("RoleArn")
	case c.form.Has("RoleName"):
		return c.arn("role/" + c.form.Get("RoleName"))
	case c.form.Has("PolicyArn"):
		return c.form.Get("PolicyArn")
	default:
		return "*"
	}
}
