package simulate

import (
	"cmp"
	"encoding/json"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/inventory"
	"holdfast/test/emulator/records"
)

const region = "us-east-1"

// User agents.
const (
	terraform = "APN/1.0 HashiCorp/1.0 Terraform/1.9.5 (+https://www.terraform.io) " +
		"terraform-provider-aws/5.70.0 aws-sdk-go-v2/1.32.0"
	pulumi         = "APN/1.0 Pulumi/1.0 pulumi-aws/6.50.0 aws-sdk-go-v2/1.30.0"
	crossplane     = "crossplane-provider-aws/v0.41.0 upbound-provider-aws/v0.41.0 Terraform/1.5.5"
	cloudFormation = "cloudformation.amazonaws.com"
	identityCenter = "sso.amazonaws.com"
	cli            = "aws-cli/2.17.0 md/command#iam"
	sdk            = "Boto3/1.35.0 Botocore/1.35.0"
)

// actor is one session of a role. Stack is the CloudFormation stack that it deploys, which no record shows.
type actor struct{ role, session, agent, stack, key string }

func (by actor) named(stack string) actor {
	by.agent += " holdfast-stack/" + stack
	return by
}

type apiCall struct {
	service, event          string
	parameters              parameters
	response                response
	errorCode, errorMessage string
}

type parameters struct {
	RoleName     string          `json:"roleName,omitempty"`
	UserName     string          `json:"userName,omitempty"`
	GroupName    string          `json:"groupName,omitempty"`
	Boundary     string          `json:"permissionsBoundary,omitempty"`
	PolicyARN    string          `json:"policyArn,omitempty"`
	PolicyName   string          `json:"policyName,omitempty"`
	Document     string          `json:"policyDocument,omitempty"`
	Trust        string          `json:"assumeRolePolicyDocument,omitempty"`
	SetAsDefault bool            `json:"setAsDefault,omitempty"`
	VersionID    string          `json:"versionId,omitempty"`
	Tags         []inventory.Tag `json:"tags,omitempty"`
	Name         string          `json:"name,omitempty"`
	PrincipalARN string          `json:"principalArn,omitempty"`
	Groups       []string        `json:"kubernetesGroups,omitempty"`

	ProfileName    string            `json:"instanceProfileName,omitempty"`
	QueueURL       string            `json:"queueUrl,omitempty"`
	Attributes     map[string]string `json:"attributes,omitempty"`
	FunctionName   string            `json:"functionName,omitempty"`
	Role           string            `json:"role,omitempty"`
	StatementID    string            `json:"statementId,omitempty"`
	Action         string            `json:"action,omitempty"`
	Principal      string            `json:"principal,omitempty"`
	Namespace      string            `json:"namespace,omitempty"`
	ServiceAccount string            `json:"serviceAccount,omitempty"`
	RoleARN        string            `json:"roleArn,omitempty"`
	AssociationID  string            `json:"associationId,omitempty"`
	PolicyID       string            `json:"policyId,omitempty"`
	TargetID       string            `json:"targetId,omitempty"`

	StackName string `json:"stackName,omitempty"`

	URL           string `json:"url,omitempty"`
	ProviderARN   string `json:"openIDConnectProviderArn,omitempty"`
	KeyID         string `json:"keyId,omitempty"`
	Grantee       string `json:"granteePrincipal,omitempty"`
	PermissionSet string `json:"permissionSetArn,omitempty"`
	ManagedPolicy string `json:"managedPolicyArn,omitempty"`
}

type response struct {
	Role        created    `json:"role,omitzero"`
	Association parameters `json:"association,omitzero"`
	Credentials struct {
		AccessKeyID string `json:"accessKeyId"`
	} `json:"credentials,omitzero"`
	Subject       string `json:"subjectFromWebIdentityToken,omitempty"`
	PolicyVersion struct {
		VersionID string `json:"versionId"`
	} `json:"policyVersion,omitzero"`
}

type created struct {
	RoleID string `json:"roleId"`
	ARN    string `json:"arn"`
}

func encode[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

func (a *account) session(by actor) string {
	if kindOf(by.role) == fact.User {
		return a.arn(by.role)
	}
	return "arn:aws:sts::" + a.id + ":assumed-role/" + by.role + "/" + by.session
}

// log sends a call's record as EventBridge does, and returns its id.
func (a *account) log(by actor, c apiCall) string {
	service := cmp.Or(c.service, "iam")
	identity := cloudtrail.Identity{Type: "AssumedRole", ARN: a.session(by), AccountID: a.id, AccessKeyID: by.key}
	if kindOf(by.role) == fact.User {
		identity.Type = "IAMUser"
	}
	if identity.AccessKeyID == "" {
		identity.AccessKeyID = records.SessionKey(identity.ARN)
	}
	record := cloudtrail.Record{
		EventID:            a.w.id(""),
		EventTime:          a.w.now.Format(time.RFC3339),
		EventSource:        service + ".amazonaws.com",
		EventName:          c.event,
		AWSRegion:          region,
		UserAgent:          by.agent,
		UserIdentity:       identity,
		ErrorCode:          c.errorCode,
		ErrorMessage:       c.errorMessage,
		RecipientAccountID: a.id,
		RequestParameters:  encode(c.parameters),
		ResponseElements:   encode(c.response),
	}
	whole := records.Complete(encode(record))
	decoded, err := cloudtrail.Decode(whole)
	a.w.must(err)
	facts, err := decoded.Facts()
	a.w.must(err)
	for _, f := range facts {
		a.w.emitted[idOf(f)] = f
	}
	a.w.publishEvent(string(encode(cloudtrail.Envelope{
		Source:     "aws." + service,
		DetailType: cloudtrail.DetailType,
		Account:    a.id,
		Region:     region,
		Time:       record.EventTime,
		Detail:     whole,
	})))
	return record.EventID
}

// denied is the record of a call that a role's policies do not allow.
func (a *account) denied(by actor, c apiCall, resource string) apiCall {
	action := c.service + ":" + c.event
	c.errorCode = "AccessDenied"
	blamed := "identity-based policy"
	if a.policiesAllow(by.role, action) && !a.allows(by.role, action) {
		blamed = "permissions boundary"
	}
	c.errorMessage = "User: " + a.session(by) + " is not authorized to perform: " + action + " on resource: " + resource +
		" because no " + blamed + " allows the " + action + " action"
	return c
}
