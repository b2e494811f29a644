package emulator

import (
	"bytes"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/test/emulator/moto"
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

// answer is a whole HTTP response.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func succeeded(body []byte) answer { return answer{status: http.StatusOK, body: body} }

// failed is an error in the form that the call's service gives it.
func failed(call *Call, status int, code, message string) answer {
	var body []byte
	switch {
	case call.form != nil:
		body = fmt.Appendf(nil, `<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>`,
			code, html.EscapeString(message))
	case call.Service == "s3":
		body = fmt.Appendf(nil, `<Error><Code>%s</Code><Message>%s</Message></Error>`, code, html.EscapeString(message))
	case status == http.StatusOK: // how PutEvents rejects an entry
		body = fmt.Appendf(nil, `{"FailedEntryCount":1,"Entries":[{"ErrorCode":%q}]}`, code)
	default:
		body = fmt.Appendf(nil, `{"__type":%q,"message":%q,"CancellationReasons":[{"Code":"ThrottlingError"}]}`,
			code, message)
	}
	return answer{status: status, body: body}
}

func (a answer) write(w http.ResponseWriter) {
	maps.Copy(w.Header(), a.header)
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}

// ServeHTTP is the proxy. It holds each function to its role and injects faults. It serves one call at a time, since
// moto's transactions lose writes when they overlap.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	call := parseCall(r, body)
	c.mu.Lock()
	defer c.mu.Unlock()

	call.Caller = c.callers[call.accessKey]
	role, isRole := fact.ParseARN(call.Caller)
	if !isRole {
		call.account = strings.TrimPrefix(call.accessKey, administratorKeyPrefix)
		c.serve(r, call).write(w)
		return
	}
	call.account = role.Account
	if reason := c.whyDenied(r.Context(), call); reason != "" {
		c.violations = append(c.violations, reason)
		failed(call, http.StatusForbidden, "AccessDenied", reason).write(w)
		return
	}
	c.calls = append(c.calls, call)
	c.serveWithFaults(r, call).write(w)
}

func (c *Cloud) serveWithFaults(r *http.Request, call *Call) answer {
	var fault *Fault
	if c.inject != nil {
		fault = c.inject(call)
	}
	if fault == nil {
		return c.serve(r, call)
	}
	if fault.Pass {
		c.serve(r, call)
	}
	if fault.Then != nil {
		fault.Then()
	}
	if fault.Code == "" {
		panic(http.ErrAbortHandler) // the server drops the connection
	}
	return failed(call, fault.Status, fault.Code, "injected")
}

var issuedKey = regexp.MustCompile(`<AccessKeyId>(\w+)<`)

// serve makes a call take effect, and notes what the rest of the emulator must know of it.
func (c *Cloud) serve(r *http.Request, call *Call) answer {
	if own, isOurs := c.answerForMoto(call); isOurs {
		return own
	}
	if own, isOurs := askStandIns(&c.StandIns, r, call); isOurs {
		return own
	}
	body := call.Body
	switch call.Action {
	case "SendMessage", "SendMessageBatch", "ChangeMessageVisibility":
		c.news.queues = append(c.news.queues, path.Base(call.json.QueueURL))
	case "Publish":
		c.news.published = true
		body = asSNSDelivers(call)
	}
	reply := c.askMoto(r, call, body)
	if call.Action == "AssumeRole" && call.Caller != "" {
		if key := issuedKey.FindSubmatch(reply.body); key != nil {
			c.callers[string(key[1])] = call.form.Get("RoleArn")
		}
	}
	isRestore := call.Action == "AttachRolePolicy" && call.Caller != "" && reply.status == http.StatusOK
	if isRestore && c.LogsRestores {
		c.news.attaches = append(c.news.attaches, call)
	}
	return reply
}

func (c *Cloud) askMoto(r *http.Request, call *Call, body []byte) answer {
	unreachable := func(err error) answer { return answer{status: http.StatusBadGateway, body: []byte(err.Error())} }
	request, err := http.NewRequestWithContext(c.ctx, r.Method, c.moto.URL+r.URL.RequestURI(), bytes.NewReader(body))
	if err != nil {
		return unreachable(err)
	}
	request.Header = r.Header.Clone()
	if fact.IsAccount(call.account) {
		request.Header.Set(moto.AccountHeader, call.account)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return unreachable(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return unreachable(err)
	}
	return answer{response.StatusCode, response.Header, reply}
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
