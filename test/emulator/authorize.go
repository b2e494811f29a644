package emulator

import (
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Need is one permission that a request needs, with the condition keys that it carries.
type Need struct {
	Action, Resource string
	Context          map[string][]string
}

// Allows decides a need by some statements. Unlike Holdfast's own evaluator it has the request's context, so it
// decides the few condition operators that the templates use, and fails any other.
func Allows(statements []policy.Statement, need Need) bool {
	allowed := false
	for _, s := range statements {
		fits := func(pattern string) bool { return policy.Match(pattern, need.Resource) }
		if !s.Covers(need.Action) || len(s.Resource) > 0 && !slices.ContainsFunc(s.Resource, fits) || !holds(s.Condition, need.Context) {
			continue
		}
		if s.Effect == "Deny" {
			return false
		}
		allowed = true
	}
	return allowed
}

func holds(condition policy.Condition, context map[string][]string) bool {
	for operator, keys := range condition {
		for key, patterns := range keys {
			fits := func(value string) bool {
				return slices.ContainsFunc(patterns, func(p string) bool { return p == value || operator != "StringEquals" && policy.Match(p, value) })
			}
			known := slices.Contains([]string{"StringEquals", "ArnEquals", "ArnLike", "ForAllValues:StringLike"}, operator)
			if !known || len(context[key]) == 0 || slices.ContainsFunc(context[key], func(value string) bool { return !fits(value) }) {
				return false
			}
		}
	}
	return true
}

// Call is one request that went through the proxy.
type Call struct {
	Caller          string // a role's ARN, and empty for anyone but a function
	Service, Action string
	Region          string
	Body            []byte
	Needs           []Need

	key  string
	form url.Values
}

func parseCall(r *http.Request, body []byte) *Call {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	scope := append(strings.Split(credential, "/"), "", "", "", "")
	c := &Call{key: scope[0], Region: scope[2], Service: scope[3], Body: body}
	if _, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), "."); isJSON {
		c.Action = action[strings.LastIndexByte(action, '.')+1:]
	} else {
		c.form, _ = url.ParseQuery(string(body))
		c.Action = c.form.Get("Action")
	}
	return c
}

// input holds the fields of JSON requests that name a resource.
type input struct {
	TableName, IndexName, QueueURL, Name, SecretID string
	Key, Item, ExpressionAttributeValues           map[string]struct{ S string }
	TransactItems                                  []map[string]input
	Entries                                        []struct{ EventBusName, Source, DetailType, Detail string }
}

// needs works out what IAM would check. A call that it does not know needs "*", which no role here has by accident.
func (c *Call) needs(account string) []Need {
	var in input
	_ = json.Unmarshal(c.Body, &in) // a form is not JSON
	arn := func(resource string) string {
		return fact.ARN{Partition: "aws", Service: c.Service, Region: c.Region, Account: account, Resource: resource}.String()
	}
	need := Need{Action: c.Service + ":" + c.Action, Resource: "*", Context: map[string][]string{}}
	item := func(action string, in input) Need {
		key := in.Key["pk"].S + in.Item["pk"].S + in.ExpressionAttributeValues[":pk"].S
		return Need{"dynamodb:" + action, arn(strings.TrimSuffix("table/"+in.TableName+"/index/"+in.IndexName, "/index/")), map[string][]string{"dynamodb:LeadingKeys": {key}}}
	}
	switch {
	case c.Action == "TransactWriteItems":
		var all []Need
		for _, actions := range in.TransactItems {
			for action, in := range actions {
				all = append(all, item(action+"Item", in))
			}
		}
		return all
	case c.Service == "dynamodb":
		return []Need{item(c.Action, in)}
	case c.Service == "sqs" && in.QueueURL != "":
		need.Resource = arn(path.Base(in.QueueURL))
	case c.Service == "ssm":
		need.Resource = arn("parameter" + in.Name)
	case c.Service == "secretsmanager":
		need.Resource = arn("secret:" + in.SecretID + "-AbCdEf")
	case c.Action == "PutEvents":
		need.Resource = in.Entries[0].EventBusName
	case c.form.Has("TopicArn"):
		need.Resource = c.form.Get("TopicArn")
	case c.form.Has("RoleArn"):
		role, _ := fact.ParseARN(c.form.Get("RoleArn"))
		need.Resource, need.Context["aws:ResourceAccount"] = role.String(), []string{role.Account}
	case c.form.Has("RoleName"):
		need.Resource, need.Context["iam:PolicyARN"] = "arn:aws:iam::"+account+":role/"+c.form.Get("RoleName"), c.form["PolicyArn"]
	case c.form.Has("PolicyArn"):
		need.Resource = c.form.Get("PolicyArn")
	}
	return []Need{need}
}
