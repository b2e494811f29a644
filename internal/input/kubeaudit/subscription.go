package kubeaudit

import (
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// Payload is what a CloudWatch Logs subscription delivers, once unpacked.
type Payload struct {
	MessageType string     `json:"messageType"`
	Owner       string     `json:"owner"`
	LogGroup    string     `json:"logGroup"`
	LogStream   string     `json:"logStream"`
	LogEvents   []LogEvent `json:"logEvents"`
}

// LogEvent is one line in CloudWatch Logs.
type LogEvent struct {
	Timestamp int64  `json:"timestamp"`
	Message   string `json:"message"`
}

// Time is when the line was logged, or zero if that is not given in milliseconds.
func (e LogEvent) Time() time.Time {
	if when := time.UnixMilli(e.Timestamp).UTC(); fact.IsEventTime(when) {
		return when
	}
	return time.Time{}
}

// IsControl reports whether the payload only tests the subscription.
func (p *Payload) IsControl() bool { return p.MessageType == "CONTROL_MESSAGE" }

// LogGroup is where EKS writes a cluster's logs.
func LogGroup(cluster string) string { return "/aws/eks/" + cluster + "/cluster" }

// ClusterOf names the cluster that writes to a log group, if one does.
func ClusterOf(logGroup string) (string, bool) {
	rest, isEKS := strings.CutPrefix(logGroup, "/aws/eks/")
	name, isCluster := strings.CutSuffix(rest, "/cluster")
	return name, isEKS && isCluster
}

// AuditFilter is the CloudWatch Logs pattern for the audit events that the relay needs. A pattern may have at most
// 1,024 characters.
//
// Most of a log is allowed reads, and a few of those show as much as all. A controller lists each kind as it starts,
// so the lists pass. Of the rest, such as the renewals of a lease, one in 256 passes, since an audit id is random.
func AuditFilter() string {
	var verbs, quiet []string
	for _, verb := range writeVerbs() {
		verbs = append(verbs, fmt.Sprintf("$.verb=%q", verb))
	}
	for _, resource := range chatter() {
		quiet = append(quiet, fmt.Sprintf("$.objectRef.resource!=%q", resource))
	}
	resource := func(name string) string { return fmt.Sprintf("$.objectRef.resource=%q", name) }
	const serviceAccounts = `"system:serviceaccount:*"`
	account := anyOf("$.user.username="+serviceAccounts, "$.impersonatedUser.username="+serviceAccounts)
	rbac := fmt.Sprintf("$.objectRef.apiGroup=%q", rbacGroup)
	use := allOf(append([]string{account}, quiet...)...)
	followed := anyOf(`$.objectRef.name="aws-auth"`, rbac, `$.objectRef.apiGroup="apps"`, resource(accountResource),
		resource("cronjobs"), resource("namespaces"), use)
	write := allOf(anyOf(verbs...), "$.objectRef.subresource NOT EXISTS", followed)
	systemConfigMaps := allOf(resource("configmaps"), `$.objectRef.namespace="kube-system"`)
	collection := allOf(fmt.Sprintf("$.verb=%q", deleteCollection), anyOf(rbac, systemConfigMaps))
	calls := allOf(`$.user.username!="system:anonymous"`,
		anyOf("$.responseStatus.code=403", `$.verb="list"`, `$.auditID="00*"`))
	return "{ " + strings.Join([]string{"$.responseStatus.code=401", calls, write, collection}, " || ") + " }"
}

func allOf(terms ...string) string { return "(" + strings.Join(terms, " && ") + ")" }
func anyOf(terms ...string) string { return "(" + strings.Join(terms, " || ") + ")" }

// AuthenticatorFilter is the pattern for the authenticator's denials. They are not JSON, so they need their own.
func AuthenticatorFilter() string { return `"access denied" "is not mapped"` }
