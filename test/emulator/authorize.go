package emulator

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/policy"
	"holdfast/test/emulator/moto"
)

// Need is one permission that a request needs, with the condition keys that it carries.
type Need struct {
	Action, Resource string
	Context          map[string][]string
}

// Allows decides a need by some statements. It stands in for AWS, so it shares no logic with Holdfast's own evaluator.
// It decides the few condition operators that the templates use, and fails any other.
func Allows(statements []policy.Statement, need Need) bool {
	allowed := false
	for _, s := range statements {
		if !applies(s, need) {
			continue
		}
		if s.Effect == "Deny" {
			return false
		}
		allowed = true
	}
	return allowed
}

func applies(s policy.Statement, need Need) bool {
	coversResource := len(s.Resource) == 0 || matchesAny(s.Resource, need.Resource) // a trust policy names none
	coversAction := func(pattern string) bool { return policy.MatchFold(pattern, need.Action) }
	if !slices.ContainsFunc(s.Action, coversAction) || !coversResource {
		return false
	}
	for operator, keys := range s.Condition {
		for key, wanted := range keys {
			if !holds(operator, wanted, need.Context[key]) {
				return false
			}
		}
	}
	return true
}

func matchesAny(patterns []string, value string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return policy.Match(pattern, value) })
}

// holds reports whether every value of a condition key passes. A key with no value fails, whatever the operator.
func holds(operator string, wanted, values []string) bool {
	fails := func(value string) bool {
		switch operator {
		case "StringEquals":
			return !slices.Contains(wanted, value)
		case "StringNotEquals":
			return slices.Contains(wanted, value)
		case "ArnEquals", "ArnLike", "ForAllValues:StringLike":
			return !matchesAny(wanted, value)
		default:
			return true
		}
	}
	return len(values) > 0 && !slices.ContainsFunc(values, fails)
}

// whyDenied works out a call's needs, and returns why IAM would deny it to its caller, or nothing.
func (c *Cloud) whyDenied(ctx context.Context, call *Call) string {
	if call.Action == "GetCallerIdentity" { // it needs no permission
		return ""
	}
	call.Needs = call.needs()
	switch call.Action {
	case "AttachRolePolicy":
		c.addRoleTags(ctx, call, call.Needs[0])
	case "AssumeRole":
		need := call.Needs[0]
		need.Context["aws:ResourceOrgID"] = []string{c.Settings.Organization.ID}
		if !c.trusts(need.Resource, call.Caller) {
			return fmt.Sprintf("%s is not trusted by %s", call.Caller, need.Resource)
		}
	}
	for _, need := range slices.Concat(call.Needs, c.keyNeeds(call)) {
		if !Allows(c.roles[call.Caller].Statements(), need) {
			return denial(call.Caller, need)
		}
	}
	return ""
}

func denial(caller string, need Need) string {
	return fmt.Sprintf("%s may not %s on %s %v", caller, need.Action, need.Resource, need.Context)
}

// addRoleTags puts the tags of the role that a call acts on in a need's context.
func (c *Cloud) addRoleTags(ctx context.Context, call *Call, need Need) {
	client := iam.NewFromConfig(c.moto.ConfigFor(call.account, call.Region))
	out, err := client.ListRoleTags(ctx, &iam.ListRoleTagsInput{RoleName: new(call.form.Get("RoleName"))})
	if err != nil {
		return // a role that is not there has no tags
	}
	for _, tag := range out.Tags {
		need.Context["aws:ResourceTag/"+aws.ToString(tag.Key)] = []string{aws.ToString(tag.Value)}
	}
}

// trusts reports whether a role exists in some stack, and lets a caller assume it.
func (c *Cloud) trusts(roleARN, caller string) bool {
	role := c.roles[roleARN]
	if role == nil {
		return false
	}
	assume := Need{Action: "sts:AssumeRole", Context: map[string][]string{"aws:PrincipalArn": {caller}}}
	return Allows(policy.Read(string(role.AssumeRolePolicyDocument)).Statements, assume)
}

// keyNeeds lists what a call needs of the customer key. Each service uses the key with its caller's own rights.
// The relay's queue is the one in the home region that is not under the key.
func (c *Cloud) keyNeeds(call *Call) []Need {
	atHome := call.account == moto.Account && call.Region == c.Region
	touchesData := call.Service == "dynamodb" || call.Action == "Publish" || call.Action == "SendMessage"
	_, relay, _ := c.function(placement{name: "relay", account: moto.Account})
	byRelay := relay != nil && relay.Role == call.Caller
	if c.Settings.KMSKey == "" || !atHome || !touchesData || byRelay {
		return nil
	}
	return KeyNeeds(c.Settings.KMSKey, call.Service, call.Region)
}

// KeyNeeds lists what writing through a service needs of a customer key. The service's name in the condition ends in
// amazonaws.com in every partition.
func KeyNeeds(key, service, region string) []Need {
	via := map[string][]string{"kms:ViaService": {service + "." + region + ".amazonaws.com"}}
	return []Need{
		{Action: "kms:GenerateDataKey", Resource: key, Context: via},
		{Action: "kms:Decrypt", Resource: key, Context: via},
	}
}

// whyNoLogs returns why a function could not write to its encrypted log group, or nothing. On AWS it would run, and
// lose its log and its metrics without a word.
func (c *Cloud) whyNoLogs(stack *Stack, f *Resource) string {
	group := stack.Named("Logs::LogGroup", f.LoggingConfig.LogGroup)
	if group == nil || group.KMSKeyID == "" {
		return ""
	}
	for _, need := range KeyNeeds(group.KMSKeyID, "logs", stack.Region) {
		if !Allows(c.roles[f.Role].Statements(), need) {
			return denial(f.Role, need)
		}
	}
	return ""
}
