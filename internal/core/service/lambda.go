package service

import "strings"

// Function is the kind of a Lambda function. Holdfast reads its role, its policy, its log group's name and when it gets
// new code, and nothing else.
const Function = "function"

func init() {
	function := &Kind{
		Name: Function, Prefix: "function:", InARN: upTo(":"), Parameter: "functionName",
		InText:  func(given string) string { name, _ := splitQualifier(given); return name },
		AliasIn: func(given string) string { _, alias := splitQualifier(given); return alias },
		Console: "/lambda/home?region={region}#/functions/{name}",
		Reads:   reads("lambda:ListFunctions", "lambda:GetFunctionConfiguration", "lambda:GetPolicy", "lambda:ListAliases"),

		PutPolicy: putFunctionPolicy, AddStatement: addFunctionPermission,
		SetRole: func(m Mend) Command {
			return aws("lambda", "update-function-configuration", "--function-name", m.Name, "--role", m.Role)
		},
	}
	inCall := Statement{ID: "statementId", Action: "action", Principal: "principal"}
	inTerraform := Statement{ID: "statement_id", Action: "action", Principal: "principal"}
	inTemplate := Statement{Action: "Action", Principal: "Principal"} // CloudFormation makes up the id
	for _, o := range permissionOptions {
		inCall.Conditions = append(inCall.Conditions, Option{o.operator, o.key, o.parameter})
		inTerraform.Conditions = append(inTerraform.Conditions, Option{o.operator, o.key, o.argument})
		inTemplate.Conditions = append(inTemplate.Conditions, Option{o.operator, o.key, o.property})
	}
	// An answer has the whole configuration, where a request has only what changes.
	const logGroup = "loggingConfig.logGroup"
	withRole := Fields{
		Kind: function, Name: "functionName", Role: "role|response.role", LogGroups: logGroup + "|response." + logGroup,
	}
	qualified := Fields{Kind: function, Name: "functionName", Alias: "qualifier"}
	permission := Fields{Kind: function, Name: "functionName", Alias: "qualifier", Statement: &inCall}
	add(Service{
		Name:  "lambda",
		Kinds: []*Kind{function},
		Calls: []Call{
			{Event: "CreateFunction20150331", Does: Creates, Fields: withRole},
			{Event: "UpdateFunctionConfiguration20150331v2", Does: Writes, Fields: withRole.when(has("role"))},
			{Event: "UpdateFunctionConfiguration20150331v2", Does: Writes, Fields: withRole.when(has(logGroup))},
			{Event: "UpdateFunctionCode20150331v2", Does: Releases, Fields: function.named("functionName")},
			{Event: "AddPermission20150331", Does: Writes, Fields: permission},
			{Event: "AddPermission20150331v2", Does: Writes, Fields: permission},
			{Event: "RemovePermission20150331", Does: Removes, Fields: permission},
			{Event: "RemovePermission20150331v2", Does: Removes, Fields: permission},
			{Event: "PutResourcePolicy20260709", AnyDate: true, Does: Writes, Fields: function.policy("resourceArn", "policy")},
			{Event: "DeleteResourcePolicy20260709", AnyDate: true, Does: Removes, Fields: function.named("resourceArn")},
			{Event: "DeleteFunction20150331", Does: Deletes, Fields: qualified},
		},
		Terraform: []Type{
			{
				Type: "aws_lambda_function", Is: true, Fields: Fields{Kind: function, Name: "function_name", Role: "role"},
				DeleteAction: "lambda:DeleteFunction",
			},
			{Type: "aws_lambda_resource_policy", ReplacesStatements: true, Fields: function.policy("resource_arn", "policy")},
			{
				Type: "aws_lambda_permission", Unique: true,
				Fields: Fields{Kind: function, Name: "function_name", Alias: "qualifier", Statement: &inTerraform},
			},
		},
		PulumiNames: map[string]string{"function": "function_name"},
		CloudFormation: []Type{
			{
				Type: "AWS::Lambda::Function", Is: true, Fields: Fields{Kind: function, Name: "FunctionName", Role: "Role"},
				ReplacedBy: []string{"PackageType", "TenancyConfig"}, MayBeReplacedBy: []string{"DurableConfig"}, Ref: RefIsName,
			},
			{
				Type: "AWS::Lambda::ResourcePolicy", ReplacesStatements: true,
				Fields: function.policy("ResourceArn", "PolicyDocument"), ReplacedBy: []string{"ResourceArn"},
			},
			{Type: "AWS::Lambda::Permission", Fields: function.statement("FunctionName", inTemplate), Immutable: true},
		},
	})
}

// splitQualifier takes a function's name, ARN or partial ARN apart from the alias or version that may end it.
func splitQualifier(given string) (name, qualifier string) {
	if _, rest, isARN := strings.Cut(given, ":function:"); isARN {
		given = rest
	}
	name, qualifier, _ = strings.Cut(given, ":")
	return name, qualifier
}

// permissionOptions says what Lambda makes of each of a permission's optional values, and what that is called in the
// call, in Terraform and in CloudFormation. The CLI's option is Terraform's name with hyphens.
var permissionOptions = []struct {
	operator, key                 string
	parameter, argument, property Path
}{
	{"ArnLike", "AWS:SourceArn", "sourceArn", "source_arn", "SourceArn"},
	{"StringEquals", "AWS:SourceAccount", "sourceAccount", "source_account", "SourceAccount"},
	{"StringEquals", "aws:PrincipalOrgID", "principalOrgID", "principal_org_id", "PrincipalOrgID"},
	{"StringEquals", "lambda:FunctionUrlAuthType", "functionUrlAuthType", "function_url_auth_type", "FunctionUrlAuthType"},
	{"StringEquals", "lambda:EventSourceToken", "eventSourceToken", "event_source_token", "EventSourceToken"},
	{"Bool", "lambda:InvokedViaFunctionUrl", "invokedViaFunctionUrl", "invoked_via_function_url", "InvokedViaFunctionUrl"},
}

func addFunctionPermission(m Mend) Command {
	p := m.Permission
	c := aws("lambda", "add-permission", "--function-name", m.Name)
	if m.Alias != "" {
		c = c.with("--qualifier", m.Alias)
	}
	c = c.with("--statement-id", p.ID, "--action", p.Actions[0], "--principal", p.Principals[0])
	for _, o := range permissionOptions {
		option, values := "--"+strings.ReplaceAll(string(o.argument), "_", "-"), p.Conditions[o.operator][o.key]
		switch {
		case len(values) == 0:
		case o.operator != "Bool":
			c = c.with(option, values[0])
		case values[0] == "true":
			c.Switch = option
		}
	}
	return c
}

func putFunctionPolicy(m Mend) Command {
	arn := strings.TrimSuffix(m.ARN+":"+m.Alias, ":")
	c := aws("lambda", "put-resource-policy", "--resource-arn", arn, "--policy", m.Policy)
	c.Warning = "This replaces the whole policy, so first copy into it any permission that was added by itself."
	return c
}
