package infra

import (
	"encoding/json"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/policy"
)

// statement is written out in full everywhere: CDK's grant methods give more than a function uses.
type statement struct {
	policy.Statement
	// wild says why the statement needs a wildcard, if it has one.
	wild string
}

func allow(resource string, actions ...string) statement {
	return statement{Statement: policy.Allow(actions, []string{resource})}
}

func (s statement) also(resources ...string) statement {
	s.Resource = append(append(policy.List{}, s.Resource...), resources...)
	return s
}

func (s statement) when(operator, key string, values ...string) statement {
	condition := policy.Condition{operator: {key: values}}
	for op, keys := range s.Condition {
		for k, v := range keys {
			if condition[op] == nil {
				condition[op] = map[string]policy.List{}
			}
			condition[op][k] = v
		}
	}
	s.Condition = condition
	return s
}

func (s statement) by(kind string, names ...string) statement {
	s.Principal = policy.Principal{kind: names}
	return s
}

func (s statement) because(reason string) statement { s.wild = reason; return s }

func (s statement) object() map[string]any { return object([]byte(s.String())) }

func (s statement) cdk() awsiam.PolicyStatement { return awsiam.PolicyStatement_FromJson(s.object()) }

func document(statements []statement) awsiam.PolicyDocument {
	d := awsiam.NewPolicyDocument(nil)
	for _, s := range statements {
		d.AddStatements(s.cdk())
	}
	return d
}

// role makes a role with one inline policy. With no name, it goes under the installation's path.
func (b *builder) role(scope constructs.Construct, id, name string, trusts awsiam.IPrincipal, statements ...statement) awsiam.Role {
	props := &awsiam.RoleProps{AssumedBy: trusts, InlinePolicies: &map[string]awsiam.PolicyDocument{b.s.Name: document(statements)}}
	if props.RoleName = &name; name == "" {
		props.RoleName, props.Path = nil, new("/"+b.s.Name+"/")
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
		if s.wild != "" {
			reasons = append(reasons, s.wild)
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
	text, _ := json.Marshal(map[string][]suppression{"rules_to_suppress": rules})
	resourceOf(c).AddMetadata(new("cdk_nag"), object(text))
}

func resourceOf(c constructs.IConstruct) awscdk.CfnResource {
	if resource, isResource := c.(awscdk.CfnResource); isResource {
		return resource
	}
	return c.Node().DefaultChild().(awscdk.CfnResource)
}
