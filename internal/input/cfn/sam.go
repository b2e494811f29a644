package cfn

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// SAM makes a role and some permissions for each function. This file writes those into the template, under the logical
// ids that SAM gives them, so a SAM template can also be compared with the processed one that is deployed. What else
// bears on access stays among the function's properties, where unchecked.go lists a change to it.

const functionType = "AWS::Lambda::Function"

// callers has the service that invokes a function for each type of event, and the property that names its source.
var callers = map[string]struct{ service, source string }{
	"Api": {service: "apigateway"}, "HttpApi": {service: "apigateway"}, "S3": {service: "s3"},
	"Schedule": {service: "events"}, "CloudWatchEvent": {service: "events"}, "EventBridgeRule": {service: "events"},
	"SNS": {"sns", "Topic"}, "CloudWatchLogs": {"logs", "LogGroupName"}, "IoTRule": {service: "iot"},
	"Cognito": {"cognito-idp", "UserPool"},
}

// pollers has the AWS policy that a function's role gets for each type of event that Lambda polls for.
var pollers = map[string]string{
	"SQS": "AWSLambdaSQSQueueExecutionRole", "Kinesis": "AWSLambdaKinesisExecutionRole",
	"DynamoDB": "AWSLambdaDynamoDBExecutionRole", "MSK": "AWSLambdaMSKExecutionRole",
}

type fields = map[string]node

func objectNode(f fields) node {
	maps.DeleteFunc(f, func(_ string, value node) bool { return value.kind == absent })
	return node{kind: object, fields: f}
}

func itemsNode(items ...node) node { return node{kind: list, items: items} }

func callNode(function string, argument node) node { return objectNode(fields{function: argument}) }

func awsPolicy(name string) node {
	return callNode("Fn::Sub", textNode("arn:${AWS::Partition}:iam::aws:policy/"+name))
}

func isSAM(transform string) bool { return strings.HasPrefix(transform, "AWS::Serverless") }

// expandFunctions rewrites the functions of a template that uses SAM.
func expandFunctions(root node) {
	if !slices.ContainsFunc(root.get("Transform").texts(), isSAM) {
		return
	}
	resources := root.get("Resources")
	for _, id := range resources.keys() {
		definition := resources.get(id)
		if definition.get("Type").value != "AWS::Serverless::Function" {
			continue
		}
		f := samFunction{id: id, definition: definition, properties: fields{}, resources: resources.fields}
		maps.Copy(f.properties, root.get("Globals", "Function").fields)
		maps.Copy(f.properties, definition.get("Properties").fields)
		f.expand()
	}
}

// samFunction is one function on its way to the resources that it stands for.
type samFunction struct {
	id                    string
	definition            node
	properties, resources fields
	// managed and inline are its role's policies.
	managed, inline []node
}

func (f *samFunction) expand() {
	f.managed = []node{awsPolicy("service-role/AWSLambdaBasicExecutionRole")}
	events, unread := f.take("Events"), fields{}
	for _, name := range events.keys() {
		unread[name] = f.addEvent(name, events.get(name))
	}
	f.properties["Events"], f.properties["Connectors"] = objectNode(unread), f.definition.get("Connectors")
	policies := f.take("Policies")
	if f.properties["Role"].kind == absent { // SAM ignores the policies of a function that is given a role
		f.addRole(policies)
	}
	f.add(f.id, functionType, f.properties)
}

// take removes a property that is read here.
func (f *samFunction) take(name string) node {
	value := f.properties[name]
	delete(f.properties, name)
	return value
}

// add adds a resource, which has the function's condition and its policies on deletion.
func (f *samFunction) add(id, typeName string, properties fields) {
	definition := maps.Clone(f.definition.fields)
	definition["Type"], definition["Properties"] = textNode(typeName), objectNode(properties)
	f.resources[id] = objectNode(definition)
}

var pathParameter = regexp.MustCompile(`\{[^{}]*\}`)

// addEvent adds what lets one event invoke the function, and returns the part of the event that is not read.
func (f *samFunction) addEvent(name string, event node) node {
	kind, properties := event.get("Type").value, event.get("Properties")
	if poller, isPolled := pollers[kind]; isPolled {
		f.managed = append(f.managed, awsPolicy("service-role/"+poller))
		return node{}
	}
	caller, isKnown := callers[kind]
	if !isKnown || properties.get("SqsSubscription").kind != absent {
		return event
	}
	id, source := f.id+name+"Permission", properties.get(caller.source)
	switch caller.service {
	case "events":
		source = callNode("Fn::GetAtt", textNode(f.id+name+".Arn"))
	case "apigateway":
		source = routeOf(kind, properties)
	}
	if kind == "Api" {
		id += "Prod"
	}
	f.add(id, "AWS::Lambda::Permission", fields{
		"FunctionName": callNode("Ref", textNode(f.id)), "Action": textNode("lambda:InvokeFunction"),
		"Principal": textNode(caller.service + ".amazonaws.com"), "SourceArn": source,
	})
	return properties.get("Auth")
}

// routeOf is the ARN of the route that an API's event is for.
func routeOf(kind string, event node) node {
	api, implicit := event.get("RestApiId"), "ServerlessRestApi"
	if kind == "HttpApi" {
		api, implicit = event.get("ApiId"), "ServerlessHttpApi"
	}
	if api.kind == absent {
		api = callNode("Ref", textNode(implicit))
	}
	method := strings.ToUpper(event.get("Method").text())
	if method == "ANY" || method == "" {
		method = "*"
	}
	route := method + pathParameter.ReplaceAllString(event.get("Path").text(), "*")
	arn := textNode("arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${api}/*/" + route)
	return callNode("Fn::Sub", itemsNode(arn, objectNode(fields{"api": api})))
}

func (f *samFunction) addRole(policies node) {
	id := f.id + "Role"
	for i, item := range policies.list() {
		managed, inline := policyOf(item, id+"Policy"+strconv.Itoa(i))
		f.managed, f.inline = append(f.managed, managed), append(f.inline, inline)
	}
	if f.properties["Tracing"].kind != absent && f.properties["Tracing"].value != "Disabled" {
		f.managed = append(f.managed, awsPolicy("AWSXrayWriteOnlyAccess"))
	}
	if f.properties["VpcConfig"].kind != absent {
		f.managed = append(f.managed, awsPolicy("service-role/AWSLambdaVPCAccessExecutionRole"))
	}
	trust := f.take("AssumeRolePolicyDocument")
	if trust.kind == absent {
		trust = parseJSON([]byte(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":["sts:AssumeRole"],` +
			`"Principal":{"Service":["lambda.amazonaws.com"]}}]}`))
	}
	f.add(id, "AWS::IAM::Role", fields{
		"AssumeRolePolicyDocument": trust, "PermissionsBoundary": f.take("PermissionsBoundary"), "Path": f.take("RolePath"),
		"ManagedPolicyArns": itemsNode(f.managed...), "Policies": itemsNode(f.inline...),
	})
	f.properties["Role"] = callNode("Fn::GetAtt", textNode(id+".Arn"))
}

// policyOf reads one of a function's Policies, as a managed policy or as an inline one with some name. The other is
// absent. The text of one of SAM's policy templates is not known here, so it is held by its name and its parameters, as
// a managed policy is.
func policyOf(item node, name string) (managed, inline node) {
	function, argument, isCall := item.call()
	switch {
	case function == "Fn::If":
		parts := argument.arguments(3)
		managedIfSo, inlineIfSo := policyOf(parts[1], name)
		managedIfNot, inlineIfNot := policyOf(parts[2], name)
		return callNode(function, itemsNode(parts[0], managedIfSo, managedIfNot)),
			callNode(function, itemsNode(parts[0], inlineIfSo, inlineIfNot))
	case item.get("Statement").kind != absent:
		return node{}, objectNode(fields{"PolicyName": textNode(name), "PolicyDocument": item})
	case isCall, item.kind == absent, strings.HasPrefix(item.value, "arn:"):
		return item, node{}
	case item.kind == scalar:
		return awsPolicy(item.value), node{}
	default:
		return callNode("Fn::"+function, argument), node{} // evaluate makes a symbol of a function that it does not know
	}
}
