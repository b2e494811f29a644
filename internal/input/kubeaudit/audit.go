// Package kubeaudit turns Kubernetes audit events and EKS authenticator lines into facts. It copies only named
// fields out of the objects that it reads, so no Secret's content, no environment and no token can reach a fact.
package kubeaudit

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// Log says whose log a line is from, which the line itself does not.
type Log struct {
	Account string
	Cluster fact.Cluster
}

// event is the part of an audit event that Holdfast reads.
type event struct {
	AuditID      string   `json:"auditID"`
	Stage        string   `json:"stage"`
	RequestURI   string   `json:"requestURI"`
	Verb         string   `json:"verb"`
	User         user     `json:"user"`
	Impersonated user     `json:"impersonatedUser"`
	UserAgent    string   `json:"userAgent"`
	SourceIPs    []string `json:"sourceIPs"`
	Object       struct {
		APIGroup, Resource, Subresource, Namespace, Name string
	} `json:"objectRef"`
	Status struct {
		Code    int
		Message string
	} `json:"responseStatus"`
	Request     json.RawMessage   `json:"requestObject"`
	Response    json.RawMessage   `json:"responseObject"`
	Received    time.Time         `json:"requestReceivedTimestamp"`
	Timestamp   time.Time         `json:"timestamp"` // before Kubernetes 1.9
	Annotations map[string]string `json:"annotations"`

	cut bool // the line ended early
}

type user struct {
	Username string
	Groups   []string
	Extra    struct {
		CanonicalARN, SessionName []string
		Pod                       []string `json:"authentication.kubernetes.io/pod-name"`
	}
}

// Parse reads one line of an audit or authenticator log. It gives no fact for a line of no interest.
// Logged is when the log service received the line; it stands in for a time that a truncated line has lost.
func (l Log) Parse(line []byte, logged time.Time) ([]*fact.Fact, error) {
	line = bytes.TrimSpace(line)
	if !bytes.HasPrefix(line, []byte("{")) {
		return l.authenticator(string(line), logged)
	}
	e, err := decode(line)
	if err != nil {
		return nil, err
	}
	var facts []*fact.Fact
	when := cmp.Or(e.Received, e.Timestamp, logged).UTC()
	read := []*fact.Fact{e.refusal(), e.authWrite(), e.rbacWrite(), e.accountWrite(), e.release(), e.retirement()}
	for _, f := range read {
		if f != nil {
			f.ID, f.Time, f.Actor = e.id(line), when, e.actor()
			call := cmp.Or(f.Call, new(e.call())) // a refused impersonation is not the call that the event names
			f.Event = call.Verb + " " + call.Kind()
			f.ShortenNames()
			facts = append(facts, f)
		}
	}
	for _, f := range []*fact.Fact{e.use(l, when), e.allowance(l, when)} {
		if f != nil {
			facts = append(facts, f)
		}
	}
	if len(facts) > 0 && !fact.IsEventTime(when) {
		return nil, fmt.Errorf("audit event %s has no usable requestReceivedTimestamp", e.AuditID)
	}
	for _, f := range facts {
		f.Account, f.Cluster = l.Account, l.Cluster
	}
	return facts, nil
}

// decode reads an event, and of one that the log service cut short, the fields that are whole.
func decode(line []byte) (*event, error) {
	var e event
	err := json.Unmarshal(line, &e)
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		e = event{cut: true}
		if json.Unmarshal(wholeFields(line), &e) == nil && e.AuditID != "" {
			err = nil
		}
	}
	if err != nil {
		return nil, fmt.Errorf("not an audit event: %w", err)
	}
	return &e, nil
}

// wholeFields cuts a JSON object that ends early back to its last whole member, and closes it.
func wholeFields(line []byte) []byte {
	decoder := json.NewDecoder(bytes.NewReader(line))
	_, _ = decoder.Token() // the opening brace, which the caller has seen
	end := decoder.InputOffset()
	for {
		if _, err := decoder.Token(); err != nil {
			break
		}
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			break
		}
		end = decoder.InputOffset()
	}
	return append(slices.Clone(line[:end]), '}')
}

// id is the event's auditID or, where it has none, a digest that the same line always gives.
func (e *event) id(line []byte) string {
	if e.AuditID != "" {
		return e.AuditID
	}
	return digest(string(line))
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:12])
}

func first(values []string) string { return strings.Join(values[:min(1, len(values))], "") }

func (e *event) actor() fact.Actor {
	principal := cmp.Or(fact.PlainARN(first(e.User.Extra.CanonicalARN)), e.User.Username)
	if strings.HasPrefix(e.User.Username, "eks:") {
		principal = e.User.Username
	}
	return fact.NewActor(principal, first(e.User.Extra.SessionName), e.UserAgent)
}

func (e *event) call() fact.Call {
	o := e.Object
	call := fact.Call{Verb: e.Verb, Group: o.APIGroup, Resource: o.Resource, Namespace: o.Namespace, Name: o.Name}
	if o.Subresource != "" {
		call.Resource += "/" + o.Subresource
	}
	return call
}

// query returns the parameters of the request's URI, as far as they can be read.
func (e *event) query() url.Values {
	_, query, _ := strings.Cut(e.RequestURI, "?")
	values, _ := url.ParseQuery(query)
	return values
}

func (e *event) isDryRun() bool {
	if e.query().Get("dryRun") != "" {
		return true
	}
	var options struct{ DryRun []string } // a delete carries its options in the body
	isDelete := e.Verb == "delete" || e.Verb == deleteCollection
	return isDelete && json.Unmarshal(e.Request, &options) == nil && len(options.DryRun) > 0
}

// writeVerbs are the verbs that change one object.
func writeVerbs() []string { return []string{"create", "update", "patch", "delete"} }

// tookEffect reports whether the request succeeded, and was no dry run.
func (e *event) tookEffect() bool { return e.Status.Code/100 == 2 && !e.isDryRun() }

// wrote reports whether the event is a write of one object that took effect.
func (e *event) wrote() bool { return slices.Contains(writeVerbs(), e.Verb) && e.tookEffect() }

// created reports whether a write made its object, as a server-side apply may do with the verb "patch".
func (e *event) created() bool { return e.Verb == "create" || e.Status.Code == 201 }

// body decodes the object as it stands after a write, and reports whether the log holds it.
// A create may name its object only there, so the name is filled in from it.
func body[T any](e *event) (T, bool) {
	var object T
	raw := e.Response
	if len(raw) == 0 && e.Verb != "patch" && !e.cut { // a patch's request is not the whole object
		raw = e.Request
	}
	var head struct {
		Kind     string
		Metadata struct{ Name string }
	}
	whole := json.Unmarshal(raw, &head) == nil && head.Kind != "Status" && string(raw) != "null"
	if e.Object.Name == "" {
		e.Object.Name = head.Metadata.Name
	}
	whole = whole && json.Unmarshal(raw, &object) == nil
	return object, whole
}
