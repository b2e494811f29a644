package emulator

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/cloudtrail"
)

// Fault is what the proxy does to a call in place of just passing it on.
type Fault struct {
	// Pass lets the call take effect first. Then, if set, runs before the answer.
	Pass bool
	Then func()
	// Code is the error to answer with. With no Code the connection is dropped.
	Code   string
	Status int
}

// accountHeader tells moto whose account a call is for.
const accountHeader = "x-moto-account-id"

// ServeHTTP passes calls to moto one at a time, since its transactions lose writes when they overlap.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	call := parseCall(r, body)
	c.mu.Lock()
	defer c.mu.Unlock()
	call.Caller = c.callers[call.key]
	account := strings.TrimPrefix(call.key, accountKeyPrefix)
	if caller, isRole := fact.ParseARN(call.Caller); isRole {
		account = caller.Account
		if denied := c.authorize(r, call, account); denied != "" {
			c.violations = append(c.violations, denied)
			refuse(w, call, http.StatusForbidden, "AccessDenied", denied)
			return
		}
		c.calls = append(c.calls, call)
	}
	if fact.IsAccount(account) {
		r.Header.Set(accountHeader, account)
	}
	var fault *Fault
	if call.Caller != "" && c.inject != nil {
		fault = c.inject(call)
	}
	answer := &recorded{status: http.StatusOK, header: http.Header{}}
	if fault == nil || fault.Pass {
		c.pass(answer, r, call, account)
	}
	switch {
	case fault == nil:
		maps.Copy(w.Header(), answer.header)
		w.WriteHeader(answer.status)
		_, _ = w.Write(answer.body)
		return
	case fault.Then != nil:
		fault.Then()
	}
	if fault.Code == "" {
		panic(http.ErrAbortHandler)
	}
	refuse(w, call, fault.Status, fault.Code, "injected")
}

type recorded struct {
	status int
	header http.Header
	body   []byte
}

var accessKey = regexp.MustCompile(`<AccessKeyId>(\w+)<`)

func (c *Cloud) pass(answer *recorded, r *http.Request, call *Call, account string) {
	var in input
	_ = json.Unmarshal(call.Body, &in)
	switch {
	case call.Action == "PutEvents" && call.Caller != "":
		// Moto would stamp the event with the bus's account, and not with the sender's.
		for _, e := range in.Entries {
			c.relayed = append(c.relayed, cloudtrail.Envelope{Source: e.Source, DetailType: e.DetailType, Account: account, Region: call.Region, Detail: []byte(e.Detail)})
		}
		answer.body = []byte(`{"FailedEntryCount":0,"Entries":[{"EventId":"local"}]}`)
		return
	case call.Service == "cloudformation" && call.Caller != "":
		c.describeStack(answer, call)
		return
	case call.Action == "SendMessage" || call.Action == "ChangeMessageVisibility":
		c.sent = append(c.sent, path.Base(in.QueueURL))
	case call.Action == "Publish":
		c.sent = append(c.sent, published)
	}
	out, _ := http.NewRequestWithContext(c.ctx, r.Method, c.moto.URL+r.URL.RequestURI(), bytes.NewReader(call.Body))
	out.Header = r.Header
	response, err := http.DefaultTransport.RoundTrip(out)
	if err != nil {
		answer.status, answer.body = http.StatusBadGateway, []byte(err.Error())
		return
	}
	defer response.Body.Close()
	answer.status, answer.header = response.StatusCode, response.Header
	answer.body, _ = io.ReadAll(response.Body)
	if key := accessKey.FindSubmatch(answer.body); key != nil && call.Action == "AssumeRole" && call.Caller != "" {
		c.callers[string(key[1])] = call.form.Get("RoleArn")
	}
}

// describeStack answers from RoleStacks, since moto cannot find a stack by a resource's physical id.
func (c *Cloud) describeStack(answer *recorded, call *Call) {
	role := call.form.Get("PhysicalResourceId")
	result := fmt.Sprintf(`<Stacks><member><StackName>%s</StackName></member></Stacks>`, html.EscapeString(call.form.Get("StackName")))
	if role != "" && c.RoleStacks[role] == "" {
		answer.status, answer.body = http.StatusBadRequest, xmlError("ValidationError", "Stack for "+role+" does not exist")
		return
	} else if role != "" {
		result = fmt.Sprintf(`<StackResources><member><StackName>%s</StackName><StackId>%[1]s</StackId><ResourceType>AWS::IAM::Role</ResourceType>`+
			`<PhysicalResourceId>%s</PhysicalResourceId></member></StackResources>`, c.RoleStacks[role], html.EscapeString(role))
	}
	answer.body = fmt.Appendf(nil, `<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>`, call.Action, result)
}

// authorize returns why IAM would deny a function's call, or nothing.
func (c *Cloud) authorize(r *http.Request, call *Call, account string) string {
	if call.Action == "GetCallerIdentity" { // it needs no permission
		return ""
	}
	call.Needs = call.needs(account)
	for _, need := range call.Needs {
		switch call.Action {
		case "AttachRolePolicy":
			direct := iam.NewFromConfig(c.direct(account, call.Region))
			if tags, err := direct.ListRoleTags(r.Context(), &iam.ListRoleTagsInput{RoleName: new(call.form.Get("RoleName"))}); err == nil {
				for _, tag := range tags.Tags {
					need.Context["aws:ResourceTag/"+aws.ToString(tag.Key)] = []string{aws.ToString(tag.Value)}
				}
			}
		case "AssumeRole":
			need.Context["aws:ResourceOrgID"] = []string{c.Settings.Organization.ID}
			trust := Need{Action: need.Action, Context: map[string][]string{"aws:PrincipalArn": {call.Caller}}}
			if role := c.roles[need.Resource]; role == nil || !Allows(policy.Read(string(role.AssumeRolePolicyDocument)).Statements, trust) {
				return fmt.Sprintf("%s is not trusted by %s", call.Caller, need.Resource)
			}
		}
		if !Allows(c.roles[call.Caller].Statements(), need) {
			return fmt.Sprintf("%s may not %s on %s %v", call.Caller, need.Action, need.Resource, need.Context)
		}
	}
	return ""
}

func xmlError(code, message string) []byte {
	return fmt.Appendf(nil, `<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>`, code, html.EscapeString(message))
}

func refuse(w http.ResponseWriter, call *Call, status int, code, message string) {
	w.WriteHeader(status)
	switch {
	case call.form != nil:
		_, _ = w.Write(xmlError(code, message))
	case status == http.StatusOK: // how PutEvents rejects an entry
		_, _ = fmt.Fprintf(w, `{"FailedEntryCount":1,"Entries":[{"ErrorCode":%q}]}`, code)
	default:
		_, _ = fmt.Fprintf(w, `{"__type":%q,"message":%q,"CancellationReasons":[{"Code":"ThrottlingError"}]}`, code, message)
	}
}

// Inject sets what decides the fault, if any, for each of the functions' calls. Nil is no faults.
func (c *Cloud) Inject(decide func(*Call) *Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inject = decide
}

// Calls returns the functions' calls so far.
func (c *Cloud) Calls() []*Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

// Violations returns what was refused since it was last asked, because no synthesized policy allows it.
func (c *Cloud) Violations() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	refused := c.violations
	c.violations = nil
	return refused
}
