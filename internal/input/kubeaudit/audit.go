// Package kubeaudit turns Kubernetes audit events and EKS authenticator lines into facts. It copies only named
// fields out of aws-auth and RBAC objects, so no Secret's content and no token can reach a fact.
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
	AuditID      string `json:"auditID"`
	Stage        string `json:"stage"`
	RequestURI   string `json:"requestURI"`
	Verb         string `json:"verb"`
	User         user   `json:"user"`
	Impersonated user   `json:"impersonatedUser"`
	UserAgent    string `json:"userAgent"`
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
	Extra    struct{ CanonicalARN, SessionName []string }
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
	for _, f := range []*fact.Fact{e.refusal(), e.authWrite(), e.rbacWrite()} {
		if f != nil {
			f.ID, f.Time, f.Actor = cmp.Or(e.AuditID, digest(string(line))), when, e.actor()
			f.Event = e.Verb + " " + e.call().Kind()
			facts = append(facts, f)
		}
	}
	if f := e.use(l, when); f != nil {
		facts = append(facts, f)
	}
	for _, f := range facts {
		if !fact.IsEventTime(when) {
			return nil, fmt.Errorf("audit event %s has no usable requestReceivedTimestamp", e.AuditID)
		}
		f.Account, f.Cluster = l.Account, l.Cluster
	}
	return facts, nil
}

// MayMatter reports whether Parse can find a fact in a line with this verb, which is empty if it is not known.
// Most of a log is reads that were allowed, and a refusal cannot be written without one of these marks.
func MayMatter(verb, line []byte) bool {
	switch string(verb) {
	case "get", "list", "watch":
		return bytes.Contains(line, []byte("forbid")) || bytes.Contains(line, []byte("cannot")) || bytes.Contains(line, []byte(`\u`))
	}
	return true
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

func wholeFields(line []byte) []byte {
	decoder, end := json.NewDecoder(bytes.NewReader(line)), int64(1)
	for _, err := decoder.Token(); err == nil; {
		var value json.RawMessage
		if _, err = decoder.Token(); err == nil {
			if err = decoder.Decode(&value); err == nil {
				end = decoder.InputOffset()
			}
		}
	}
	return append(slices.Clone(line[:end]), '}')
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:12])
}

func (e *event) actor() fact.Actor {
	first := func(values []string) string { return strings.Join(values[:min(1, len(values))], "") }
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

// serviceAccount is the identity that RBAC judged, if it is a service account.
func (e *event) serviceAccount() (fact.Holder, bool) {
	rest, found := strings.CutPrefix(cmp.Or(e.Impersonated.Username, e.User.Username), "system:serviceaccount:")
	namespace, name, named := strings.Cut(rest, ":")
	return fact.NewHolder(fact.ServiceAccount, namespace+"/"+name), found && named
}

func (e *event) isDryRun() bool {
	_, query, _ := strings.Cut(e.RequestURI, "?")
	values, _ := url.ParseQuery(query)
	if values.Get("dryRun") != "" {
		return true
	}
	var options struct{ DryRun []string } // a delete carries its options in the body
	return e.Verb == "delete" && json.Unmarshal(e.Request, &options) == nil && len(options.DryRun) > 0
}

// writeVerbs are the verbs that change one object.
func writeVerbs() []string { return []string{"create", "update", "patch", "delete"} }

// wrote reports whether the event is a write that took effect.
func (e *event) wrote() bool {
	return slices.Contains(writeVerbs(), e.Verb) && e.Status.Code/100 == 2 && !e.isDryRun()
}

// created reports whether a write made its object, as a server-side apply may do with the verb "patch".
func (e *event) created() bool { return e.Verb == "create" || e.Status.Code == 201 }

// refusal reads an RBAC refusal of a service account. Admission and quota also answer 403, but RBAC allowed those.
func (e *event) refusal() *fact.Fact {
	decision, annotated := e.Annotations["authorization.k8s.io/decision"]
	refused := decision == "forbid" || !annotated && e.Status.Code == 403 && strings.Contains(e.Status.Message, `" cannot `)
	holder, isAccount := e.serviceAccount()
	if !refused || !isAccount || e.Object.Resource == "" || e.isDryRun() {
		return nil
	}
	return &fact.Fact{Op: fact.OpDeny, Holder: holder, Call: new(e.call())}
}

// chatter lists what nearly every controller writes all day, which says nothing about its job.
func chatter() []string {
	return []string{"leases", "events", "tokenreviews", "subjectaccessreviews", "selfsubjectaccessreviews"}
}

// use notes that a service account writes a kind of resource. All of a day's writes give one and the same fact.
func (e *event) use(l Log, when time.Time) *fact.Fact {
	holder, isAccount := e.serviceAccount()
	o := e.Object
	if !isAccount || !e.wrote() || o.Resource == "" || o.Subresource != "" || slices.Contains(chatter(), o.Resource) {
		return nil
	}
	call, day := fact.Call{Group: o.APIGroup, Resource: o.Resource}, when.Truncate(24*time.Hour)
	id := "use-" + digest(l.Cluster.Region, l.Cluster.Name, string(holder), call.Kind(), day.String())
	return &fact.Fact{ID: id, Time: day, Op: fact.OpUse, Event: "write " + call.Kind(), Holder: holder, Call: &call}
}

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
