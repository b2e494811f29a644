package emulator

import (
	"cmp"
	"encoding/json"
	"errors"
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
	Outputs         map[string]string
}

// Resource holds the properties that the emulator acts on, of whichever type has them.
type Resource struct {
	ID, Type       string
	DeletionPolicy string
	DependsOn      []string
	Name, ARN      string
	Raw            json.RawMessage // all of its properties
	Properties
}

// Tag is one of a resource's tags.
type Tag struct{ Key, Value string }

// InlinePolicy is one of a role's own policies.
type InlinePolicy struct{ PolicyDocument json.RawMessage }

// Properties are CloudFormation's own names.
type Properties struct {
	// A role, or a managed or resource policy.
	AssumeRolePolicyDocument, PolicyDocument json.RawMessage
	Policies                                 []InlinePolicy
	Tags                                     []Tag
	Queues                                   []string
	Statement                                policy.Statement
	// A rule.
	EventBusName, State string
	EventPattern        json.RawMessage
	Targets             []struct{ ARN, RoleARN string }
	// A queue, or a subscription.
	FifoQueue, RawMessageDelivery bool
	VisibilityTimeout             int
	RedrivePolicy                 json.RawMessage
	TopicARN, Protocol, Endpoint  string
	// A function, or its mapping to a queue.
	Role, FunctionName, EventSourceARN string
	Timeout, BatchSize                 int
	FunctionResponseTypes              []string
	Environment                        struct{ Variables map[string]string }
	LoggingConfig                      struct{ LogGroup string }
	// A log group.
	KMSKeyID string
	// A parameter.
	Value string
}

// Of returns the stack's resources of one type, such as "SQS::Queue".
func (s *Stack) Of(kind string) []*Resource {
	return slices.DeleteFunc(slices.Clone(s.Resources), func(r *Resource) bool { return r.Type != "AWS::"+kind })
}

// Named returns the stack's resource of one type and name, or nil.
func (s *Stack) Named(kind, name string) *Resource {
	for _, r := range s.Of(kind) {
		if r.Name == name {
			return r
		}
	}
	return nil
}

// node is a template's JSON before its intrinsic functions are resolved, when any value may be one.
type node = any

type template struct {
	Parameters map[string]struct{ Type, Default string }
	Conditions map[string]node
	Rules      map[string]struct {
		Assertions []struct {
			Assert            node
			AssertDescription string
		}
	}
	Resources map[string]struct {
		Type, Condition, DeletionPolicy string
		DependsOn                       []string
		Properties                      map[string]node
	}
	Outputs         map[string]struct{ Value node }
	account, region string
	// given has the values of the parameters that do not take their defaults.
	given map[string]string
}

// LoadStack reads a template, with the defaults of its parameters. Resources whose condition is false are left out.
func LoadStack(path, account, region string) (*Stack, error) {
	return LoadStackWith(path, account, region, nil)
}

// LoadStackWith is LoadStack with values for some parameters. As CloudFormation does, and moto does not, it refuses a
// parameter that the template lacks and values that break one of its rules.
func LoadStackWith(path, account, region string, parameters map[string]string) (*Stack, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t := template{account: account, region: region, given: parameters}
	if err := json.Unmarshal(text, &t); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := t.checkParameters(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	stack := &Stack{Account: account, Region: region, Outputs: map[string]string{}}
	for name, output := range t.Outputs {
		stack.Outputs[name] = fmt.Sprint(t.resolve(output.Value))
	}
	for _, id := range slices.Sorted(maps.Keys(t.Resources)) {
		declared := t.Resources[id]
		if !t.holds(declared.Condition) {
			continue
		}
		r := &Resource{
			ID: id, Type: declared.Type, DeletionPolicy: declared.DeletionPolicy, DependsOn: declared.DependsOn,
			Name: t.name(id), ARN: t.arn(id),
		}
		r.Raw, _ = json.Marshal(t.resolve(declared.Properties)) // it came from JSON
		if err := json.Unmarshal(r.Raw, &r.Properties); err != nil {
			return nil, fmt.Errorf("%s: %s: %w", path, id, err)
		}
		stack.Resources = append(stack.Resources, r)
	}
	return stack, nil
}

func (t *template) checkParameters() error {
	var refusals []error
	for _, name := range slices.Sorted(maps.Keys(t.given)) {
		if _, exists := t.Parameters[name]; !exists {
			refusals = append(refusals, fmt.Errorf("the template has no parameter %s", name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Rules)) {
		for _, assertion := range t.Rules[name].Assertions {
			if t.resolve(assertion.Assert) != true {
				refusals = append(refusals, errors.New(assertion.AssertDescription))
			}
		}
	}
	return errors.Join(refusals...)
}

// QueueURL is a queue's URL. Clients send to their endpoint, and moto reads only its path.
func QueueURL(account, name string) string { return "http://127.0.0.1/" + account + "/" + name }

// pseudoParameter returns one of the values that CloudFormation itself provides, or nothing.
func (t *template) pseudoParameter(id string) string {
	partition := fact.Partition(t.region)
	urlSuffix := "amazonaws.com"
	if partition == "aws-cn" {
		urlSuffix += ".cn"
	}
	return map[string]string{
		"AWS::AccountId": t.account,
		"AWS::Region":    t.region,
		"AWS::Partition": partition,
		"AWS::URLSuffix": urlSuffix,
		"AWS::StackId":   "arn:" + partition + ":cloudformation:" + t.region + ":" + t.account + ":stack/holdfast/local",
	}[id]
}

// parameter returns a parameter's value: a string, or a list of them.
func (t *template) parameter(id string) node {
	value := cmp.Or(t.given[id], t.Parameters[id].Default)
	if t.Parameters[id].Type == "CommaDelimitedList" {
		return split(value, ",")
	}
	return value
}

func (t *template) ref(id string) node {
	if value := t.pseudoParameter(id); value != "" {
		return value
	}
	switch t.Resources[id].Type {
	case "": // not a resource
		return t.parameter(id)
	case "AWS::SQS::Queue":
		return QueueURL(t.account, t.name(id))
	case "AWS::SNS::Topic":
		return t.arn(id)
	default:
		return t.name(id)
	}
}

// name is the name that a resource is given, or else one that stands for what CloudFormation would make up.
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
	arn := fact.ARN{
		Partition: fact.Partition(t.region), Service: service, Region: t.region, Account: t.account,
		Resource: prefix + t.name(id),
	}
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
