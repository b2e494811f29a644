package noise

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"holdfast/test/emulator/records"
)

// User agents.
const (
	terraformAgent  = "APN/1.0 HashiCorp/1.0 Terraform/1.9.5 terraform-provider-aws/5.70.0 aws-sdk-go-v2/1.32.0"
	pulumiAgent     = "APN/1.0 Pulumi/1.0 pulumi-aws/6.50.0 aws-sdk-go-v2/1.30.0"
	crossplaneAgent = "crossplane-provider-aws/v1.14.0 upbound-provider-aws/v1.14.0 Terraform/1.5.5"
	cfnAgent        = "cloudformation.amazonaws.com"
	sdkAgent        = "Boto3/1.35.0 Botocore/1.35.0"
	cdkAgent        = "aws-sdk-js/3.699.0 aws-cdk/2.174.0"
	cliAgent        = "aws-cli/2.17.0 md/command#iam"
	consoleAgent    = "Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7)"
)

// object is a JSON object in a record.
type object = map[string]any

func encode[T any](value T) string {
	text, _ := json.Marshal(value) // strings, numbers and lists of them cannot fail
	return string(text)
}

// record is one line of the log, with what the model knows about it.
type record struct {
	id, work         string
	at               time.Time
	text             []byte
	opensRun, denied bool
}

// caller is one session of a role.
type caller struct{ account, role, session, agent string }

func (c caller) arn() string {
	return "arn:aws:sts::" + c.account + ":assumed-role/" + c.role + "/" + c.session
}

// writer logs one caller's calls in order of time.
type writer struct {
	*organization
	// provider is the issuer of the token that the caller's session was given for, if it is a pod's.
	provider string
	by       caller
	now      time.Time
	// work names what is being done. Pending means that a run has begun, and has not made a call yet.
	work    string
	pending bool
	// key is the access key of a session that signed in with OIDC.
	key string
}

func (w *writer) wait(least, most time.Duration) { w.now = w.now.Add(w.between(least, most)) }

// add logs a line and moves on. Half of all calls share their second with the next one.
func (w *writer) add(id string, line []byte, denied bool) {
	w.records = append(w.records, record{id, w.work, w.now, line, w.pending, denied})
	w.pending = false
	if w.chance(0.5) {
		w.wait(time.Second, 8*time.Second)
	}
}

// eventID says nothing of the order of events.
func (w *writer) eventID() string { return fmt.Sprintf("%016x", w.Uint64()) }

// trail logs a call, named as in "iam:AttachRolePolicy", with the fields that differ from call to call.
func (w *writer) trail(call string, fields object) {
	service, name, _ := strings.Cut(call, ":")
	id, in := w.eventID(), region
	if service == "iam" || service == "organizations" {
		in = "us-east-1"
	}
	identity := object{"type": "AssumedRole", "arn": w.by.arn(), "accountId": w.by.account}
	if w.provider != "" {
		identity["sessionContext"] = object{"webIdFederationData": object{"federatedProvider": w.provider}}
	}
	if w.key != "" {
		identity["accessKeyId"] = w.key
	}
	if strings.HasSuffix(w.by.agent, ".amazonaws.com") {
		identity["invokedBy"] = w.by.agent
	}
	fields["eventID"], fields["eventTime"] = id, w.now.Format(time.RFC3339)
	fields["eventSource"], fields["eventName"], fields["awsRegion"] = service+".amazonaws.com", name, in
	fields["userIdentity"], fields["userAgent"], fields["recipientAccountId"] = identity, w.by.agent, w.by.account
	w.add(id, records.Complete([]byte(encode(fields))), fields["errorCode"] == "AccessDenied")
}

func (w *writer) call(call string, parameters object) {
	w.trail(call, object{"requestParameters": parameters})
}

func (w *writer) callWithAnswer(call string, parameters, response object) {
	w.trail(call, object{"requestParameters": parameters, "responseElements": response})
}

// signIn logs a GitHub Actions job's trade of its token for the caller's session. It is no run by itself.
func (w *writer) signIn(repository string) {
	id, subject := w.eventID(), "repo:example/"+repository+":ref:refs/heads/main"
	w.key = fmt.Sprintf("ASIA%016X", w.Uint64())
	provider := iamARN("oidc-provider/token.actions.githubusercontent.com")
	line := object{
		"eventID": id, "eventTime": w.now.Format(time.RFC3339), "awsRegion": region, "recipientAccountId": account,
		"eventSource": "sts.amazonaws.com", "eventName": "AssumeRoleWithWebIdentity", "userAgent": sdkAgent,
		"userIdentity":      object{"type": "WebIdentityUser", "userName": subject, "identityProvider": provider},
		"requestParameters": object{"roleArn": iamARN("role/" + w.by.role), "roleSessionName": w.by.session},
		"responseElements": object{
			"credentials": object{"accessKeyId": w.key}, "subjectFromWebIdentityToken": subject, "provider": provider,
			"assumedRoleUser": object{"arn": w.by.arn()},
		},
	}
	w.records = append(w.records, record{id: id, work: w.work, at: w.now, text: records.Complete([]byte(encode(line)))})
	w.wait(time.Second, time.Minute)
}

// What a denial's message blames.
const (
	noIdentityPolicy = "because no identity-based policy allows the %s action"
	noResourcePolicy = "because no resource-based policy allows the %s action"
	deniedByResource = "with an explicit deny in a resource-based policy"
	deniedBySCP      = "with an explicit deny in a service control policy"
)

func (w *writer) deny(action, resource, reason string) {
	message := fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %s %s",
		w.by.arn(), action, resource, strings.Replace(reason, "%s", action, 1))
	w.trail(action, object{"errorCode": "AccessDenied", "errorMessage": message})
}

const rbacGroup = "rbac.authorization.k8s.io"

// kubeObject names an object in the cluster. Its group is empty for the core API.
type kubeObject struct{ group, resource, namespace, name string }

func (w *writer) audit(user, agent, verb string, ref kubeObject, code int, body object) {
	id, decision := w.eventID(), "allow"
	if code == 403 {
		decision = "forbid"
	}
	line := object{
		"kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": id, "stage": "ResponseComplete", "verb": verb,
		"user": object{"username": user}, "userAgent": agent, "responseStatus": object{"code": code},
		"objectRef": object{"apiGroup": ref.group, "resource": ref.resource, "namespace": ref.namespace, "name": ref.name},
		// The audit log has microseconds, so it keeps the order within a second.
		"requestReceivedTimestamp": w.now.Add(time.Duration(len(w.records)) * time.Microsecond).Format(time.RFC3339Nano),
		"annotations":              object{"authorization.k8s.io/decision": decision},
	}
	if body != nil {
		line["requestObject"], line["responseObject"] = body, body
	}
	w.add(id, []byte(encode(line)), code == 403)
}

// statement is one statement of a policy of any kind.
type statement struct {
	Sid       string `json:",omitempty"`
	Effect    string
	Principal map[string]string `json:",omitempty"`
	Action    []string
	Resource  string                       `json:",omitempty"`
	Condition map[string]map[string]string `json:",omitempty"`
}

type document struct {
	Version   string
	Statement []statement
}

func policyOf(statements ...statement) document { return document{"2012-10-17", statements} }

func allowing(actions []string) string {
	return encode(policyOf(statement{Effect: "Allow", Action: actions, Resource: "*"}))
}
