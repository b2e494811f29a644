package paste

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const (
	configMap = "CONFIG_MAP"
	bothModes = "API_AND_CONFIG_MAP"
	// updatePolls is how often a change of mode must be asked about before it is done.
	updatePolls = 2
)

// fakeEKS is one cluster. Like the real one, it takes a while to change its authentication mode, refuses entries until
// then, and wants the ARN of a role that exists, path included.
type fakeEKS struct {
	cloud    *cloud
	mode     string
	pending  int // polls until the update in hand is done
	switches int
	entries  map[string]*accessEntry
}

type accessEntry struct {
	PrincipalArn     string         `json:"principalArn"`
	Type             string         `json:"type"`
	Username         string         `json:"username"`
	KubernetesGroups []string       `json:"kubernetesGroups"`
	Policies         []accessPolicy `json:"-"`
	Pasted           bool           `json:"-"` // made by a command, and not by the case
}

type accessPolicy struct {
	PolicyArn   string `json:"policyArn"`
	AccessScope struct {
		Type       string   `json:"type"`
		Namespaces []string `json:"namespaces,omitempty"`
	} `json:"accessScope"`
}

type object = map[string]any

// refusal is an error of EKS's, by its message.
type refusal string

func (e *fakeEKS) route(routes *http.ServeMux) {
	const entry = "/clusters/{cluster}/access-entries/{arn}"
	const associations = "/clusters/{cluster}/pod-identity-associations"
	for pattern, handle := range map[string]func(*http.Request) any{
		"GET /clusters/{cluster}":                       e.describeCluster,
		"POST /clusters/{cluster}/update-config":        e.updateConfig,
		"GET /clusters/{cluster}/updates/{id}":          e.describeUpdate,
		"GET /clusters/{cluster}/node-groups":           func(*http.Request) any { return object{"nodegroups": []string{}} },
		"POST /clusters/{cluster}/access-entries":       e.createEntry,
		"POST /clusters/{cluster}/addons/{name}/update": func(*http.Request) any { return object{} },
		"POST " + associations:                          func(*http.Request) any { return object{} },
		"POST " + entry:                                 e.onEntry(updateEntry),
		"DELETE " + entry:                               e.onEntry(e.deleteEntry),
		"GET " + entry + "/access-policies":             e.onEntry(listPolicies),
		"POST " + entry + "/access-policies":            e.onEntry(associate),
	} {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			reply := handle(r)
			if message, refused := reply.(refusal); refused {
				w.Header().Set("X-Amzn-Errortype", "InvalidRequestException")
				w.WriteHeader(http.StatusBadRequest)
				reply = object{"message": message}
			}
			_ = json.NewEncoder(w).Encode(reply) // the CLI reports a broken reply
		})
	}
}

// poll lets time pass, and reports whether an update is still going on.
func (e *fakeEKS) poll() bool {
	if e.pending == 1 {
		e.mode = bothModes
	}
	e.pending = max(0, e.pending-1)
	return e.pending > 0
}

// The cluster's status does not show the update, so waiting for it to be active is not enough.
func (e *fakeEKS) describeCluster(*http.Request) any {
	return object{"cluster": object{"status": "ACTIVE", "accessConfig": object{"authenticationMode": e.mode}}}
}

func (e *fakeEKS) updateConfig(*http.Request) any {
	if e.pending > 0 || e.mode != configMap {
		return refusal("unsupported authentication mode update")
	}
	e.pending = updatePolls
	e.switches++
	return object{"update": object{"id": "update-1", "status": "InProgress"}}
}

func (e *fakeEKS) describeUpdate(r *http.Request) any {
	switch {
	case r.PathValue("id") != "update-1":
		return refusal("no such update")
	case e.poll():
		return object{"update": object{"status": "InProgress"}}
	default:
		return object{"update": object{"status": "Successful"}}
	}
}

func (e *fakeEKS) createEntry(r *http.Request) any {
	entry := &accessEntry{Pasted: true}
	if err := json.NewDecoder(r.Body).Decode(entry); err != nil {
		return refusal(err.Error())
	}
	arn := entry.PrincipalArn
	role := e.cloud.iam("GetRole", "RoleName", arn[strings.LastIndex(arn, "/")+1:])
	reserved := func(name string) bool { return strings.HasPrefix(name, "system:") }
	switch {
	case e.mode == configMap:
		return refusal("the cluster's authentication mode must be API or API_AND_CONFIG_MAP")
	case role.first("Arn") != arn:
		return refusal("invalid principal " + arn)
	case e.entries[arn] != nil:
		return refusal("the access entry is already in use")
	case reserved(entry.Username) || slices.ContainsFunc(entry.KubernetesGroups, reserved):
		return refusal("a name starts with system:")
	case entry.Type != "STANDARD" && (entry.Username != "" || len(entry.KubernetesGroups) > 0):
		return refusal("a node's entry has no username or groups")
	}
	e.entries[arn] = entry
	return object{"accessEntry": entry}
}

func (e *fakeEKS) onEntry(handle func(*accessEntry, *http.Request) any) func(*http.Request) any {
	return func(r *http.Request) any {
		entry := e.entries[r.PathValue("arn")]
		if entry == nil {
			return refusal("no such access entry")
		}
		return handle(entry, r)
	}
}

func (e *fakeEKS) deleteEntry(entry *accessEntry, _ *http.Request) any {
	delete(e.entries, entry.PrincipalArn)
	return object{}
}

func updateEntry(entry *accessEntry, r *http.Request) any {
	if err := json.NewDecoder(r.Body).Decode(entry); err != nil {
		return refusal(err.Error())
	}
	return object{"accessEntry": entry}
}

func listPolicies(entry *accessEntry, _ *http.Request) any {
	return object{"associatedAccessPolicies": append([]accessPolicy{}, entry.Policies...)}
}

func associate(entry *accessEntry, r *http.Request) any {
	var policy accessPolicy
	if err := json.NewDecoder(r.Body).Decode(&policy); err != nil || policy.AccessScope.Type == "" {
		return refusal("an access policy needs a scope")
	}
	entry.Policies = append(entry.Policies, policy)
	return object{}
}

// replay repeats a logged call on an access entry, which also shows that entries are on.
func (e *fakeEKS) replay(r record) {
	var entry accessEntry
	convert(e.cloud.t, r.Parameters, &entry)
	arn, _ := url.PathUnescape(entry.PrincipalArn)
	if arn != "" {
		e.mode = bothModes
	}
	switch r.Name {
	case "CreateAccessEntry":
		entry.Type = cmp.Or(entry.Type, "STANDARD")
		e.entries[arn] = &entry
	case "DeleteAccessEntry":
		delete(e.entries, arn)
	case "AssociateAccessPolicy":
		var policy accessPolicy
		convert(e.cloud.t, r.Parameters, &policy)
		e.entries[arn].Policies = append(e.entries[arn].Policies, policy)
	}
}

// entryOf finds the entry of a role, whatever its path. It is nil if there is none.
func (e *fakeEKS) entryOf(role string) *accessEntry {
	for arn, entry := range e.entries {
		if strings.HasSuffix(arn, "/"+role) {
			return entry
		}
	}
	return nil
}
