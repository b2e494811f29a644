package paste

import (
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode"
)

// IAM's limits, of which moto checks none or only some.
const (
	maxVersions     = 5
	maxManagedChars = 6144
)

var maxInlineChars = map[string]int{"Role": 10240, "Group": 5120, "User": 2048}

// cloud is the AWS that a pasted command sees: moto's IAM behind AWS's limits, and an EKS of our own. It writes each
// call on IAM that succeeds to a trail, as CloudTrail would.
type cloud struct {
	t       *testing.T
	url     string
	account string
	// hasResources sends the other services' calls to moto too.
	hasResources bool

	mu    sync.Mutex
	eks   *fakeEKS
	clock time.Time
	trail []record
}

// newCloud starts with an empty account. Moto has one state, so tests cannot run in parallel.
func newCloud(t *testing.T, account string) *cloud {
	t.Helper()
	c := &cloud{t: t, account: account}
	c.eks = &fakeEKS{cloud: c, mode: configMap, entries: map[string]*accessEntry{}}
	c.post(motoURL(t)+"/moto-api/reset", nil)

	routes := http.NewServeMux()
	routes.HandleFunc("POST /{$}", c.serveIAM)
	c.eks.route(routes)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.serveOther(w, r) {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

// answer is the parts of IAM's responses that the tests read.
type answer struct {
	status int
	body   string
}

// all lists the text of every element with a name.
func (a answer) all(element string) []string {
	var texts []string
	decoder := xml.NewDecoder(strings.NewReader(a.body))
	for {
		token, err := decoder.Token()
		if err != nil {
			return texts
		}
		if start, isStart := token.(xml.StartElement); isStart && start.Name.Local == element {
			var text string
			_ = decoder.DecodeElement(&text, &start) // a broken body ends the loop at the next token
			texts = append(texts, strings.TrimSpace(text))
		}
	}
}

func (a answer) first(element string) string { return cmp.Or(a.all(element)...) }

func (c *cloud) post(address string, form url.Values) answer {
	body := strings.NewReader(form.Encode())
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPost, address, body)
	if err != nil {
		c.t.Error(err)
		return answer{}
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("X-Moto-Account-Id", c.account)
	// Moto finds the service from the credential's scope, and checks no signature.
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=testing/20260302/us-east-1/iam/aws4_request, "+
		"SignedHeaders=host, Signature=0")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.t.Error(err)
		return answer{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a short body fails whatever reads it
	return answer{response.StatusCode, string(text)}
}

// iam calls moto, with the parameters given as names and values.
func (c *cloud) iam(action string, parameters ...string) answer {
	form := url.Values{"Action": {action}}
	for i := 0; i < len(parameters); i += 2 {
		form.Set(parameters[i], parameters[i+1])
	}
	return c.send(form)
}

// send passes a call to moto. Loading AWS's own policies takes moto seconds for each case, so each that a case uses is
// made as the account's own, under the path /aws.
func (c *cloud) send(form url.Values) answer {
	sent := url.Values{"Version": {"2010-05-08"}}
	for name := range form {
		sent.Set(name, form.Get(name))
		if rest, isAWS := strings.CutPrefix(form.Get(name), "arn:aws:iam::aws:policy/"); isAWS {
			sent.Set(name, "arn:aws:iam::"+c.account+":policy/aws/"+rest)
		}
	}
	return c.post(motoURL(c.t), sent)
}

func (c *cloud) serveIAM(w http.ResponseWriter, r *http.Request) {
	if err := r.ParseForm(); err != nil {
		c.t.Error(err)
	}
	form := r.PostForm
	if limit := c.exceededLimit(form); limit != "" {
		w.WriteHeader(http.StatusConflict)
		const refusal = "<ErrorResponse><Error><Code>LimitExceeded</Code><Message>%s</Message></Error></ErrorResponse>"
		_, _ = fmt.Fprintf(w, refusal, limit)
		return
	}
	reply := c.send(form)
	if reply.status == http.StatusOK {
		c.log(form, reply)
	}
	w.WriteHeader(reply.status)
	_, _ = io.WriteString(w, reply.body)
}

// exceededLimit names the limit for which AWS would refuse a call. It is empty if there is none.
func (c *cloud) exceededLimit(form url.Values) string {
	action, size := form.Get("Action"), chars(form.Get("PolicyDocument"))
	if strings.HasPrefix(action, "CreatePolicy") && size > maxManagedChars {
		return "the size of a managed policy"
	}
	if action == "CreatePolicyVersion" {
		versions := c.iam("ListPolicyVersions", "PolicyArn", form.Get("PolicyArn")).all("VersionId")
		if len(versions) >= maxVersions {
			return "five versions"
		}
	}
	for kind, limit := range maxInlineChars {
		if action == "Put"+kind+"Policy" && size+c.otherInlineChars(kind, form) > limit {
			return "the size of inline policies"
		}
	}
	return ""
}

func (c *cloud) otherInlineChars(kind string, put url.Values) int {
	holder, total := put.Get(kind+"Name"), 0
	for _, name := range c.iam("List"+kind+"Policies", kind+"Name", holder).all("member") {
		if name == put.Get("PolicyName") {
			continue
		}
		text := c.iam("Get"+kind+"Policy", kind+"Name", holder, "PolicyName", name).first("PolicyDocument")
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		total += chars(text)
	}
	return total
}

// chars counts as IAM does, without white space.
func chars(document string) int {
	return len([]rune(strings.Join(strings.FieldsFunc(document, unicode.IsSpace), "")))
}

// log adds a call to the trail, as a person's at the CLI.
func (c *cloud) log(form url.Values, reply answer) {
	parameters := map[string]any{}
	for name := range form {
		parameters[strings.ToLower(name[:1])+name[1:]] = form.Get(name)
	}
	parameters["setAsDefault"] = form.Get("SetAsDefault") == "true"
	c.clock = c.clock.Add(time.Minute)
	r := newRecord(fmt.Sprint("pasted-", len(c.trail)), c.clock, c.account, form.Get("Action"), parameters)
	r.Agent, r.Identity["arn"] = "aws-cli/2.17.0", "arn:aws:sts::"+c.account+":assumed-role/admin/ana"
	r.Response = map[string]any{
		"policy":        map[string]any{"arn": reply.first("Arn"), "defaultVersionId": reply.first("DefaultVersionId")},
		"policyVersion": map[string]any{"versionId": reply.first("VersionId")},
	}
	c.trail = append(c.trail, r)
}

// replay brings the account to the state in which some records left it.
func (c *cloud) replay(records []record) {
	for _, r := range records {
		switch {
		case r.ErrorCode != "":
			c.ensureCaller(r)
		case r.Source == iamSource:
			c.replayIAM(r)
		case r.Source == eksSource:
			c.eks.replay(r)
		}
	}
}

// replayIAM repeats one call. A log starts in the middle of things, so what the call names is made first, and a
// removal may find nothing to remove.
func (c *cloud) replayIAM(r record) {
	form := url.Values{"Action": {r.Name}}
	for name, value := range r.Parameters {
		if name != "tags" {
			form.Set(strings.ToUpper(name[:1])+name[1:], fmt.Sprint(value))
		}
	}
	var tags []struct{ Key, Value string }
	convert(c.t, r.Parameters["tags"], &tags)
	for i, tag := range tags {
		form.Set(fmt.Sprintf("Tags.member.%d.Key", i+1), tag.Key)
		form.Set(fmt.Sprintf("Tags.member.%d.Value", i+1), tag.Value)
	}
	for kind := range maxInlineChars {
		if name := form.Get(kind + "Name"); name != "" && r.Name != "Create"+kind {
			c.ensureHolder(kind, name)
		}
	}
	if name := form.Get("InstanceProfileName"); name != "" && r.Name != "CreateInstanceProfile" {
		c.iam("CreateInstanceProfile", "InstanceProfileName", name) // this fails, to no harm, if it exists
	}
	c.ensurePolicy(cmp.Or(form.Get("PolicyArn"), form.Get("PermissionsBoundary")))

	reply := c.send(form)
	removes := strings.HasPrefix(r.Name, "De") || strings.HasPrefix(r.Name, "Remove")
	if reply.status != http.StatusOK && !removes {
		c.t.Fatalf("replay %s %v: %s", r.Name, r.Parameters, reply.body)
	}
}

// ensureCaller makes the role that a denied call came from.
func (c *cloud) ensureCaller(r record) {
	if parts := strings.Split(fmt.Sprint(r.Identity["arn"]), "/"); len(parts) == 3 {
		c.ensureHolder("Role", parts[1])
	}
}

// ensureHolder makes a role, user or group, unless it exists. Identity Center's roles always have a path.
func (c *cloud) ensureHolder(kind, name string) {
	if c.iam("Get"+kind, kind+"Name", name).status == http.StatusOK {
		return
	}
	path := "/"
	if strings.HasPrefix(name, "AWSReservedSSO_") {
		path = "/aws-reserved/sso.amazonaws.com/"
	}
	c.iam("Create"+kind, kind+"Name", name, "Path", path, "AssumeRolePolicyDocument", trusting("ec2"))
}

func (c *cloud) ensurePolicy(arn string) {
	owner, resource, isPolicy := strings.Cut(arn, ":policy")
	if !isPolicy {
		return
	}
	if strings.HasSuffix(owner, ":aws") {
		resource = "/aws" + resource
	}
	cut := strings.LastIndex(resource, "/") + 1
	// This fails, to no harm, if the policy exists.
	c.iam("CreatePolicy", "PolicyName", resource[cut:], "Path", resource[:cut], "PolicyDocument",
		allow("*", "s3:GetObject"))
}

// convert copies a value into another type, by way of JSON.
func convert(t *testing.T, from, to any) {
	t.Helper()
	text, err := json.Marshal(from)
	if err == nil {
		err = json.Unmarshal(text, to)
	}
	if err != nil {
		t.Error(err)
	}
}
