package infra

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/policy"
)

// statement is one statement of an IAM policy. We write them all out, since CDK's grant methods give more than a
// function uses. Each method returns a changed copy.
type statement struct {
	policy.Statement
	// whyWildcard is the reason that cdk-nag is given, if the statement has a wildcard.
	whyWildcard string
}

func allow(resource string, actions ...string) statement {
	return allowEach([]string{resource}, actions...)
}

func allowEach(resources []string, actions ...string) statement {
	return statement{Statement: policy.Allow(actions, resources)}
}

func deny(resources []string, actions ...string) statement {
	s := allowEach(resources, actions...)
	s.Effect = "Deny"
	return s
}

// also adds resources.
func (s statement) also(resources ...string) statement {
	s.Resource = append(slices.Clone(s.Resource), resources...)
	return s
}

// when adds a condition.
func (s statement) when(operator, key string, values ...string) statement {
	keys := map[string]policy.List{key: values}
	maps.Copy(keys, s.Condition[operator])
	condition := policy.Condition{}
	maps.Copy(condition, s.Condition)
	condition[operator] = keys
	s.Condition = condition
	return s
}

// by sets the principals, for a resource's policy.
func (s statement) by(kind string, names ...string) statement {
	s.Principal = policy.Principal{kind: names}
	return s
}

// because gives the reason for a wildcard.
func (s statement) because(reason string) statement {
	s.whyWildcard = reason
	return s
}

func (s statement) object() map[string]any { return object([]byte(s.String())) }

func (s statement) cdk() awsiam.PolicyStatement { return awsiam.PolicyStatement_FromJson(s.object()) }

// object turns JSON into the loose form that CDK takes for patterns and policies.
func object(text []byte) map[string]any {
	var fields map[string]any
	if err := json.Unmarshal(text, &fields); err != nil {
		panic(err) // only Holdfast's own JSON comes here
	}
	return fields
}

func document(statements []statement) awsiam.PolicyDocument {
	d := awsiam.NewPolicyDocument(nil)
	for _, s := range statements {
		d.AddStatements(s.cdk())
	}
	return d
}

// role makes a role with one inline policy. With no name, it goes under the installation's path.
func (b *builder) role(
	scope constructs.Construct, id, name string, trusts awsiam.IPrincipal, statements ...statement,
) awsiam.Role {
	props := &awsiam.RoleProps{
		AssumedBy:      trusts,
		InlinePolicies: &map[string]awsiam.PolicyDocument{b.s.Name: document(statements)},
	}
	if name != "" {
		props.RoleName = &name
	} else {
		props.Path = new("/" + b.s.Name + "/")
	}
	role := awsiam.NewRole(scope, &id, props)
	explainWildcards(role, statements)
	return role
}

func service(name string) awsiam.IPrincipal {
	return awsiam.NewServicePrincipal(new(name+".amazonaws.com"), nil)
}

func explainWildcards(c constructs.IConstruct, statements []statement) {
	var reasons []string
	for _, s := range statements {
		if s.whyWildcard != "" {
			reasons = append(reasons, s.whyWildcard)
		}
	}
	if len(reasons) > 0 {
		suppress(c, suppression{"AwsSolutions-IAM5", strings.Join(reasons, " ")})
	}
}

// suppression is a cdk-nag rule that does not apply, and why.
type suppression struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}

// suppress writes cdk-nag's own metadata, so that the app need not load cdk-nag.
func suppress(c constructs.IConstruct, rules ...suppression) {
	text, _ := json.Marshal(map[string][]suppression{"rules_to_suppress": rules}) // strings cannot fail
	resourceOf(c).AddMetadata(new("cdk_nag"), object(text))
}

// resourceOf returns the CloudFormation resource that a construct is, or wraps.
func resourceOf(c constructs.IConstruct) awscdk.CfnResource {
	if resource, isResource := c.(awscdk.CfnResource); isResource {
		return resource
	}
	return c.Node().DefaultChild().(awscdk.CfnResource)
}
