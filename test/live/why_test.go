package live

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/google/go-cmp/cmp"

	"holdfast/internal/cli"
	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator/estate"
	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/records"
)

// bareAccount is an account with nothing deployed. It stands in front of moto, which has no event history and no
// RCPs, and notes the calls that each access key makes.
type bareAccount struct {
	t      *testing.T
	url    string
	moto   http.Handler
	events map[string][]byte // one record for each name

	mu    sync.Mutex
	calls map[string][]string
}

var signedBy = regexp.MustCompile(`Credential=([^/]+)/[^/]+/[^/]+/([^/]+)/`)

func (b *bareAccount) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	signature := signedBy.FindStringSubmatch(r.Header.Get("Authorization"))
	key, service := signature[1], signature[2]
	target := r.Header.Get("X-Amz-Target")
	form, _ := url.ParseQuery(string(body))
	action := target[strings.LastIndexByte(target, '.')+1:] + form.Get("Action")
	if service == "cloudtrail" {
		_, _ = w.Write(b.lookUp(body))
		return
	}
	b.mu.Lock()
	b.calls[key] = append(b.calls[key], service+":"+action)
	b.mu.Unlock()
	if service == "organizations" {
		_, _ = io.WriteString(w, organizationsAnswer(action, string(body)))
		return
	}
	b.moto.ServeHTTP(w, r)
}

func (b *bareAccount) lookUp(request []byte) []byte {
	var in struct {
		LookupAttributes []struct{ AttributeValue string }
	}
	_ = json.Unmarshal(request, &in) // with no name, nothing is found
	var found []map[string]string
	for _, name := range in.LookupAttributes {
		if record := b.events[name.AttributeValue]; record != nil {
			found = append(found, map[string]string{"EventName": name.AttributeValue, "CloudTrailEvent": string(record)})
		}
	}
	return must(json.Marshal(map[string]any{"Events": found}))
}

// organizationsAnswer puts the account under a root. An SCP denies it sqs:PurgeQueue, and an RCP s3:DeleteObject.
func organizationsAnswer(action, request string) string {
	id, denied := "p-scp", "sqs:PurgeQueue"
	if strings.Contains(request, "RESOURCE_CONTROL_POLICY") || strings.Contains(request, "p-rcp") {
		id, denied = "p-rcp", "s3:DeleteObject"
	}
	text := `{"Statement":[{"Effect":"Allow","Action":"*","Resource":"*"},` +
		`{"Effect":"Deny","Action":"` + denied + `","Resource":"*"}]}`
	return map[string]string{
		"DescribeOrganization": `{"Organization":{"Id":"o-1","MasterAccountId":"999999999999"}}`,
		"ListRoots": `{"Roots":[{"Id":"r-1","PolicyTypes":[{"Type":"SERVICE_CONTROL_POLICY","Status":"ENABLED"},` +
			`{"Type":"RESOURCE_CONTROL_POLICY","Status":"ENABLED"}]}]}`,
		"ListParents":           `{"Parents":[{"Id":"r-1"}]}`,
		"ListPoliciesForTarget": `{"Policies":[{"Id":"` + id + `","Name":"guard"}]}`,
		"DescribePolicy":        fmt.Sprintf(`{"Policy":{"Content":%q}}`, text),
	}[action]
}

// startBare gives each of some profiles an access key of its own name.
func startBare(t *testing.T, profiles []string) *bareAccount {
	check(t, plain.Reset(t.Context()))
	b := &bareAccount{t: t, moto: httputil.NewSingleHostReverseProxy(must(url.Parse(plain.URL)))}
	b.events, b.calls = map[string][]byte{}, map[string][]string{}
	server := httptest.NewServer(b)
	t.Cleanup(server.Close)
	b.url = server.URL

	var text strings.Builder
	for _, name := range profiles {
		fmt.Fprintf(&text, "[%s]\naws_access_key_id = %[1]s\naws_secret_access_key = testing\n", name)
	}
	credentials := filepath.Join(t.TempDir(), "credentials")
	check(t, os.WriteFile(credentials, []byte(text.String()), 0o600))
	for _, pair := range append(moto.Env(b.url), "AWS_SHARED_CREDENTIALS_FILE="+credentials, settingsfile.Variable+"=") {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	return b
}

// why pastes a question, and returns the answer.
func (b *bareAccount) why(profile string, question ...string) explain.Answer {
	var out, notes bytes.Buffer
	args := append([]string{"why", "--profile", profile, "--format", "json"}, question...)
	if status := cli.Run(b.t.Context(), args, nil, &out, &notes, time.Now); status != 0 {
		b.t.Errorf("%s: exit %d:\n%s", question, status, &notes)
	}
	var answer explain.Answer
	if err := json.Unmarshal(out.Bytes(), &answer); err != nil || strings.Contains(notes.String(), "Not read") {
		b.t.Errorf("%s: %v:\n%s", question, err, &notes)
	}
	return answer
}

// takeCalls returns the calls that a profile has made since it was last asked.
func (b *bareAccount) takeCalls(profile string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer delete(b.calls, profile)
	return b.calls[profile]
}

// askAboutAMember has a user whose only right is its group's.
func (b *bareAccount) askAboutAMember() {
	ctx, client := b.t.Context(), iam.NewFromConfig(moto.Config(plain.URL))
	user, group, text := new("ana"), new("devs"), allowingOn("sqs:*", jobs)
	must(client.CreateUser(ctx, &iam.CreateUserInput{UserName: user}))
	must(client.CreateGroup(ctx, &iam.CreateGroupInput{GroupName: group}))
	must(client.AddUserToGroup(ctx, &iam.AddUserToGroupInput{UserName: user, GroupName: group}))
	must(client.PutGroupPolicy(ctx, &iam.PutGroupPolicyInput{GroupName: group, PolicyName: group, PolicyDocument: &text}))
	if answer := b.why("user", "user/ana", "sqs:SendMessage", jobs); answer.Policy != "inline/devs of group/devs" {
		b.t.Errorf("of the user:\n%s", strings.Join(answer.Lines(), "\n"))
	}
}

// paste runs a block with the real AWS CLI.
func (b *bareAccount) paste(aws, block string) {
	cmd := exec.CommandContext(b.t.Context(), "sh", "-ec", block)
	cmd.Env = append(moto.Env(b.url), "HOME="+b.t.TempDir(), "PATH="+filepath.Dir(aws)+":/usr/bin:/bin")
	if out, err := cmd.CombinedOutput(); err != nil {
		b.t.Errorf("%s: %v:\n%s", block, err, out)
	}
}

func allowingOn(action, resource string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":%q,"Resource":%q}]}`,
		action, resource)
}

// addRole makes a role with one inline policy.
func (b *bareAccount) addRole(name, text string) {
	ctx, cfg := b.t.Context(), moto.Config(plain.URL)
	must(estate.Estate{Config: cfg}.AddRole(ctx, name))
	in := &iam.PutRolePolicyInput{RoleName: &name, PolicyName: new("own"), PolicyDocument: &text}
	must(iam.NewFromConfig(cfg).PutRolePolicy(ctx, in))
}

const (
	jobs      = "arn:aws:sqs:" + moto.Region + ":" + audit + ":jobs"
	shopsFile = "arn:aws:s3:::shop/a.txt"
)

// furnish makes a role for each link, what they ask for, and a function. It returns the ARN of a key.
func (b *bareAccount) furnish() string {
	ctx, cfg := b.t.Context(), moto.Config(plain.URL)
	for _, name := range []string{"boundary", "scp", "rcp", "trust", "key"} {
		b.addRole(name, allowingOn("*", "*"))
	}
	b.addRole("bucket", allowingOn("sqs:*", "*"))
	b.addRole("policy", allowingOn("sqs:SendMessage", jobs+"-old"))
	b.addRole("reader", allowingOn("s3:GetObject", "arn:aws:s3:::shop/*"))
	client := iam.NewFromConfig(cfg)
	limit := must(client.CreatePolicy(ctx,
		&iam.CreatePolicyInput{PolicyName: new("limit"), PolicyDocument: new(allowingOn("s3:*", "*"))}))
	must(client.PutRolePermissionsBoundary(ctx,
		&iam.PutRolePermissionsBoundaryInput{RoleName: new("boundary"), PermissionsBoundary: limit.Policy.Arn}))
	shop := estate.Estate{Config: cfg, Role: "arn:aws:iam::" + audit + ":role/reader"}
	check(b.t, shop.Add(ctx, "shop", fact.Bucket, fact.Function))
	check(b.t, shop.Add(ctx, "jobs", fact.Queue))

	deploy := records.Session{Account: audit, Role: "ci", Name: "1", UserAgent: terraform}
	b.events["PutRolePolicy"] = deploy.Record(records.Call{
		ID: "typo", Time: time.Now().Add(-time.Hour), Service: "iam", Name: "PutRolePolicy",
		Parameters: fmt.Sprintf(`{"roleName":"policy","policyName":"own","policyDocument":%q}`,
			allowingOn("sqs:SendMessage", jobs+"-old")),
	})
	in := &kms.CreateKeyInput{Policy: new(estate.Admit("kms:*", "*", estate.Partner))}
	return *must(kms.NewFromConfig(cfg).CreateKey(ctx, in)).KeyMetadata.Arn
}

// refusedLink is a call that one link refuses, by the role of that link's name.
type refusedLink struct {
	action, resource, reason string
	layer                    fact.Layer
	// command is the one that mends it, if any does.
	command string
}

func (l refusedLink) message(role string) string {
	return fmt.Sprintf("User: arn:aws:sts::%s:assumed-role/%s/work is not authorized to perform: %s on resource: %s %s",
		audit, role, l.action, l.resource, l.reason)
}

func TestWhyWithNothingDeployed(t *testing.T) {
	aws := must(moto.Tool(t.Context(), "aws"))
	b := startBare(t, strings.Fields("policy boundary scp rcp trust bucket key function user"))
	lacks := func(layer fact.Layer) string { return "because no " + string(layer) + " allows the action" }
	denies := func(layer fact.Layer) string { return "with an explicit deny in a " + string(layer) }
	const send, ofResource = "sqs:SendMessage", fact.ResourceLayer
	links := map[string]refusedLink{
		"policy":   {send, jobs, lacks(fact.IdentityLayer), fact.IdentityLayer, "put-role-policy"},
		"boundary": {send, jobs, lacks(fact.BoundaryLayer), fact.BoundaryLayer, "create-policy-version"},
		"scp":      {"sqs:PurgeQueue", jobs, denies(fact.SCPLayer), fact.SCPLayer, ""},
		"rcp":      {"s3:DeleteObject", shopsFile, denies(fact.RCPLayer), fact.RCPLayer, ""},
		"trust":    {"sts:AssumeRole", "arn:aws:iam::" + audit + ":role/reader", "", ofResource, "update-assume-role-policy"},
		"bucket":   {"s3:GetObject", shopsFile, lacks(ofResource), ofResource, "put-bucket-policy"},
		"key":      {"kms:Decrypt", b.furnish(), lacks(ofResource), ofResource, "put-key-policy"},
	}

	// The event history answers two searches a second, so the questions are asked side by side.
	var asking, slower sync.WaitGroup
	slower.Go(b.askAboutAMember)
	defer slower.Wait()
	for role, link := range links {
		asking.Go(func() {
			answer := b.why(role, link.message(role))
			checkRefusal(t, answer, link)
			if answer.Command != "" {
				b.paste(aws, answer.Command)
			}
		})
	}
	asking.Go(func() {
		answer := b.why("function", "function/shop", "s3:GetObject")
		if answer.Holder != "role/reader" || !slices.Equal(answer.AllowedOn, []string{"arn:aws:s3:::shop/*"}) {
			t.Errorf("of the function: %+v", answer)
		}
	})
	asking.Wait()

	inSmallAccount := b.takeCalls("boundary")
	for i := range 250 { // more than one page of any listing
		must(estate.Estate{Config: moto.Config(plain.URL)}.AddRole(t.Context(), fmt.Sprint("other-", i)))
	}
	for role, link := range links {
		if link.command != "" {
			asking.Go(func() {
				if answer := b.why(role, link.message(role)); answer.Decision != "allowed" {
					t.Errorf("after its mend:\n%s", strings.Join(answer.Lines(), "\n"))
				}
			})
		}
	}
	asking.Wait()
	t.Logf("%d calls beside the event history: %s", len(inSmallAccount), inSmallAccount)
	if diff := cmp.Diff(inSmallAccount, b.takeCalls("boundary")); diff != "" {
		t.Errorf("the calls differ in a large account:\n%s", diff)
	}
	if slices.Contains(inSmallAccount, "iam:GetAccountAuthorizationDetails") {
		t.Error("it read the whole of IAM")
	}
}

// checkRefusal wants just one link marked, by what was read and not only by the error, and the command for it.
func checkRefusal(t *testing.T, answer explain.Answer, want refusedLink) {
	marked := slices.DeleteFunc(slices.Clone(answer.Path), func(l explain.Link) bool { return !l.Refused })
	isMarked := len(marked) == 1 && marked[0].Type == want.layer && !marked[0].Blamed
	hasCommand := strings.Contains(answer.Command, want.command) && (answer.Command == "") == (want.command == "")
	text := strings.Join(answer.Lines(), "\n")
	if want.layer == fact.IdentityLayer && !strings.Contains(text, "by terraform as role/ci, with PutRolePolicy") {
		t.Errorf("the event history was not used:\n%s", text)
	}
	if !answer.Decision.Refuses() || !isMarked || !hasCommand || len(answer.Fix) == 0 {
		t.Errorf("want the %s marked, and the command %q:\n%s", want.layer, want.command, text)
	}
}
