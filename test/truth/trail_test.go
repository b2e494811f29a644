//go:build truth

package truth

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/records"
)

// trail stands between OpenTofu and the emulator as CloudTrail does, and writes a whole record of every call on IAM,
// STS, SNS and SQS. It takes only calls that are signed with the key of a sign-in, and passes on one at a time.
type trail struct {
	*httptest.Server
	t    *testing.T
	moto http.Handler

	mu sync.Mutex
	// ahead is how far the installation's clock is ahead of the real one.
	ahead    time.Duration
	sessions map[string]records.Session // by the id of their access key
	tokens   []string                   // every session token that was given out
	events   []emulator.Event
}

func newTrail(t *testing.T, server *moto.Server) *trail {
	target, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	l := &trail{t: t, moto: httputil.NewSingleHostReverseProxy(target), sessions: map[string]records.Session{}}
	l.Server = httptest.NewServer(l)
	t.Cleanup(l.Close)
	return l
}

// reply holds what the records need of IAM's and STS's answers.
type reply struct {
	Error  struct{ Code, Message string }
	SignIn struct {
		AccessKeyID  string `xml:"AccessKeyId"`
		SessionToken string
	} `xml:"AssumeRoleWithWebIdentityResult>Credentials"`
	Role    *createdRole    `xml:"CreateRoleResult>Role"`
	Policy  *createdPolicy  `xml:"CreatePolicyResult>Policy"`
	Version *createdVersion `xml:"CreatePolicyVersionResult>PolicyVersion"`
}

type createdVersion struct {
	VersionID        string `xml:"VersionId"        json:"versionId"`
	IsDefaultVersion bool   `xml:"IsDefaultVersion" json:"isDefaultVersion"`
}

type createdRole struct {
	Path     string `xml:"Path"     json:"path"`
	RoleName string `xml:"RoleName" json:"roleName"`
	RoleID   string `xml:"RoleId"   json:"roleId"`
	ARN      string `xml:"Arn"      json:"arn"`
}

type createdPolicy struct {
	PolicyName       string `xml:"PolicyName"       json:"policyName"`
	PolicyID         string `xml:"PolicyId"         json:"policyId"`
	ARN              string `xml:"Arn"              json:"arn"`
	DefaultVersionID string `xml:"DefaultVersionId" json:"defaultVersionId"`
}

func (l *trail) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // a body that is cut short fails in moto
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.Header.Del("Accept-Encoding") // so that the answer can be read here
	form, _ := url.ParseQuery(string(body))
	l.mu.Lock()
	defer l.mu.Unlock()

	response := httptest.NewRecorder()
	l.moto.ServeHTTP(response, request)
	if response.Code >= http.StatusInternalServerError {
		l.t.Errorf("the emulator fails on %s", body)
		w.WriteHeader(http.StatusBadRequest) // OpenTofu would retry a server's error for an hour
		return
	}
	now := time.Now().Add(l.ahead).Truncate(time.Second)
	var record []byte
	_, name, isJSON := strings.Cut(request.Header.Get("X-Amz-Target"), ".")
	switch {
	case isJSON:
		record = l.call(now, request, l.jsonCall(name, body, response))
	case form.Get("Action") == "AssumeRoleWithWebIdentity":
		record = l.signIn(now, request, form, l.replyIn(response))
	default:
		answer := l.replyIn(response)
		record = l.call(now, request, records.Call{
			Name: form.Get("Action"), Parameters: parametersOf(form), Response: answer.elements(),
			ErrorCode: answer.Error.Code, ErrorMessage: answer.Error.Message,
		})
	}
	l.events = append(l.events, emulator.Event{Time: now, Envelope: emulator.Envelope(record)})

	maps.Copy(w.Header(), response.Header())
	w.WriteHeader(response.Code)
	_, _ = w.Write(response.Body.Bytes())
}

func (l *trail) replyIn(response *httptest.ResponseRecorder) reply {
	var answer reply
	if err := xml.Unmarshal(response.Body.Bytes(), &answer); err != nil {
		l.t.Errorf("the answer %s: %v", response.Body, err)
	}
	return answer
}

// jsonCall describes a call on SQS, whose protocol is JSON.
func (l *trail) jsonCall(name string, body []byte, response *httptest.ResponseRecorder) records.Call {
	var sent map[string]json.RawMessage
	if err := json.Unmarshal(body, &sent); err != nil || response.Code != http.StatusOK {
		l.t.Errorf("%s %s: %v, %s", name, body, err, response.Body)
	}
	parameters := map[string]json.RawMessage{}
	for parameter, value := range sent {
		parameters[asLogged(parameter)] = value
	}
	return records.Call{Name: name, Parameters: string(encode(parameters))}
}

func asLogged(parameter string) string { return strings.ToLower(parameter[:1]) + parameter[1:] }

func encode[T any](value T) json.RawMessage {
	text, _ := json.Marshal(value) // plain data cannot fail
	return text
}

// oidcToken is a token as GitHub gives one to a job, though unsigned. Moto checks no signature.
func oidcToken(subject string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode(fmt.Appendf(nil, `{"sub":%q}`, subject)) + "."
}

func (l *trail) subjectOf(token string) string {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	text, _ := base64.RawURLEncoding.DecodeString(payload) // what does not decode is no JSON either
	var claims struct{ Sub string }
	if err := json.Unmarshal(text, &claims); err != nil {
		l.t.Errorf("the sign-in's token: %v", err)
	}
	return claims.Sub
}

func (l *trail) signIn(now time.Time, request *http.Request, form url.Values, answer reply) []byte {
	session := records.Session{
		Account: moto.Account, Role: path.Base(form.Get("RoleArn")), Name: form.Get("RoleSessionName"),
		UserAgent: request.UserAgent(), AccessKeyID: answer.SignIn.AccessKeyID,
	}
	l.sessions[session.AccessKeyID] = session
	l.tokens = append(l.tokens, answer.SignIn.SessionToken)
	return session.SignIn(now, l.subjectOf(form.Get("WebIdentityToken")), answer.SignIn.SessionToken)
}

func (l *trail) call(now time.Time, request *http.Request, call records.Call) []byte {
	// A signature's credential is KEY/DATE/REGION/SERVICE/aws4_request.
	_, credential, _ := strings.Cut(request.Header.Get("Authorization"), "Credential=")
	scope := strings.Split(credential, "/")
	session, signedIn := l.sessions[scope[0]]
	if !signedIn {
		l.t.Errorf("%s was not called with the key of a sign-in", call.Name)
		return nil
	}
	session.UserAgent = request.UserAgent()
	call.ID, call.Time, call.Region, call.Service = rand.Text(), now, scope[2], scope[3]
	return session.Record(call)
}

// parametersOf spells a call's form as requestParameters: names start in lower case, and tags are a list.
func parametersOf(form url.Values) string {
	type tag struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	}
	parameters := map[string]any{}
	for name := range form {
		if name != "Action" && name != "Version" && !strings.HasPrefix(name, "Tags.") {
			parameters[asLogged(name)] = form.Get(name)
		}
	}
	if form.Has("SetAsDefault") {
		parameters["setAsDefault"] = form.Get("SetAsDefault") == "true"
	}
	var tags []tag
	for n := 1; form.Has(fmt.Sprintf("Tags.member.%d.Key", n)); n++ {
		member := fmt.Sprintf("Tags.member.%d.", n)
		tags = append(tags, tag{form.Get(member + "Key"), form.Get(member + "Value")})
		parameters["tags"] = tags
	}
	return string(encode(parameters))
}

// elements gives a record's responseElements, which IAM logs only for what a call has created.
func (r reply) elements() string {
	if r.Role == nil && r.Policy == nil && r.Version == nil {
		return ""
	}
	return string(encode(struct {
		Role    *createdRole    `json:"role,omitempty"`
		Policy  *createdPolicy  `json:"policy,omitempty"`
		Version *createdVersion `json:"policyVersion,omitempty"`
	}{r.Role, r.Policy, r.Version}))
}

// during returns the events of some work, which is dated from a time on.
func (l *trail) during(start time.Time, work func()) []emulator.Event {
	l.mu.Lock()
	l.ahead, l.events = time.Until(start), nil
	l.mu.Unlock()
	work()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events
}
