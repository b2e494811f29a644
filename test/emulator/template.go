package emulator

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Stack is a template as it would stand in one account and region, with its references resolved.
type Stack struct {
	Account, Region string
	Resources       []*Resource
}

// Resource holds the properties that the emulator acts on, of whichever type has them.
type Resource struct {
	ID, Type       string
	DeletionPolicy string
	Name, ARN      string
	Raw            json.RawMessage // all of its properties
	Properties
}

// Properties are CloudFormation's own names.
type Properties struct {
	// A role, or a managed or resource policy.
	AssumeRolePolicyDocument, PolicyDocument json.RawMessage
	Policies                                 []struct{ PolicyDocument json.RawMessage }
	Tags                                     []struct{ Key, Value string }
	Queues                                   []string
	Statement                                policy.Statement
	// A rule.
	EventBusName, State string
	EventPattern        json.RawMessage
	Targets             []struct{ ARN, RoleARN string }
	// A queue, or a subscription.
	FifoQueue                    bool
	VisibilityTimeout            int
	RedrivePolicy                json.RawMessage
	TopicARN, Protocol, Endpoint string
	// A function, or its mapping to a queue.
	Role, FunctionName, EventSourceARN string
	Timeout, BatchSize                 int
	FunctionResponseTypes              []string
	Environment                        struct{ Variables map[string]string }
	// A parameter.
	Value string
}

// Of returns the stack's resources of one type, such as "SQS::Queue".
func (s *Stack) Of(kind string) []*Resource {
	return slices.DeleteFunc(slices.Clone(s.Resources), func(r *Resource) bool { return r.Type != "AWS::"+kind })
}

// node is a template's JSON before its intrinsic functions are resolved, when any value may be one.
type node = any

type template struct {
	Parameters map[string]struct{ Default string }
	Conditions map[string]map[string][]node
	Resources  map[string]struct {
		Type, Condition, DeletionPolicy string
		Properties                      map[string]node
	}
	account, region string
}

// LoadStack reads a template. Resources whose condition is false are left out.
func LoadStack(path, account, region string) (*Stack, error) {
	t := template{account: account, region: region}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &t)
	}
	stack := &Stack{Account: account, Region: region}
	for _, id := range slices.Sorted(maps.Keys(t.Resources)) {
		raw := t.Resources[id]
		if sides := t.Conditions[raw.Condition]["Fn::Equals"]; sides != nil && t.resolve(sides[0]) != t.resolve(sides[1]) {
			continue
		}
		r := &Resource{ID: id, Type: raw.Type, DeletionPolicy: raw.DeletionPolicy, Name: t.name(id), ARN: t.arn(id)}
		r.Raw, _ = json.Marshal(t.resolve(raw.Properties))
		if failure := json.Unmarshal(r.Raw, &r.Properties); failure != nil && err == nil {
			err = fmt.Errorf("%s: %w", id, failure)
		}
		stack.Resources = append(stack.Resources, r)
	}
	return stack, err
}

func (t *template) resolve(n node) node {
	switch n := n.(type) {
	case []node:
		list := make([]node, len(n))
		for i := range n {
			list[i] = t.resolve(n[i])
		}
		return list
	case map[string]node:
		if id, isRef := n["Ref"].(string); isRef {
			return t.ref(id)
		}
		if args, isAttribute := n["Fn::GetAtt"].([]node); isAttribute {
			if id := fmt.Sprint(args[0]); args[1] != "Arn" {
				return t.name(id)
			}
			return t.arn(fmt.Sprint(args[0]))
		}
		if args, isJoin := t.resolve(n["Fn::Join"]).([]node); isJoin {
			var parts []string
			for _, part := range args[1].([]node) {
				parts = append(parts, fmt.Sprint(part))
			}
			return strings.Join(parts, fmt.Sprint(args[0]))
		}
		fields := make(map[string]node, len(n))
		for key := range n {
			fields[key] = t.resolve(n[key])
		}
		return fields
	default:
		return n
	}
}

// QueueURL is a queue's URL. Clients send to their endpoint, and moto reads only its path.
func QueueURL(account, name string) string { return "http://127.0.0.1/" + account + "/" + name }

func (t *template) ref(id string) string {
	pseudo := map[string]string{
		"AWS::AccountId": t.account, "AWS::Region": t.region, "AWS::Partition": fact.Partition(t.region), "AWS::URLSuffix": "amazonaws.com",
		"AWS::StackId": "arn:aws:cloudformation:" + t.region + ":" + t.account + ":stack/holdfast/local",
	}
	switch t.Resources[id].Type {
	case "":
		return cmp.Or(pseudo[id], t.Parameters[id].Default)
	case "AWS::SQS::Queue":
		return QueueURL(t.account, t.name(id))
	case "AWS::SNS::Topic":
		return t.arn(id)
	default:
		return t.name(id)
	}
}

func (t *template) name(id string) string {
	r := t.Resources[id]
	kind := r.Type[strings.LastIndexByte(r.Type, ':')+1:]
	for _, key := range []string{kind + "Name", "Name"} {
		if name, named := t.resolve(r.Properties[key]).(string); named {
			return name
		}
	}
	return id + "-" + t.region
}

func (t *template) arn(id string) string {
	kind := strings.TrimPrefix(t.Resources[id].Type, "AWS::")
	service, _, _ := strings.Cut(strings.ToLower(kind), ":")
	prefix := map[string]string{
		"DynamoDB::Table": "table/", "IAM::Role": "role/", "Events::EventBus": "event-bus/", "Events::Rule": "rule/",
		"Lambda::Function": "function:", "Logs::LogGroup": "log-group:",
	}[kind]
	if bus, custom := t.resolve(t.Resources[id].Properties["EventBusName"]).(string); custom {
		prefix += bus + "/"
	}
	arn := fact.ARN{Partition: fact.Partition(t.region), Service: service, Region: t.region, Account: t.account, Resource: prefix + t.name(id)}
	if service == "iam" {
		arn.Region = ""
	}
	return arn.String()
}

// Statements returns a role's inline statements, or a policy's own.
func (r *Resource) Statements() []policy.Statement {
	documents := []json.RawMessage{r.PolicyDocument}
	for _, p := range r.Policies {
		documents = append(documents, p.PolicyDocument)
	}
	var all []policy.Statement
	for _, text := range documents {
		if d := policy.Read(string(text)); d != nil {
			all = append(all, d.Statements...)
		}
	}
	return all
}
