package records

import "path"

// auditEvent holds the fields that every entry in an EKS cluster's audit log has.
type auditEvent struct {
	Kind       string `json:"kind"`
	APIVersion string `json:"apiVersion"`
	Level      string `json:"level"`
	Stage      string `json:"stage"`
	RequestURI string `json:"requestURI"`
	User       struct {
		Username string   `json:"username"`
		UID      string   `json:"uid"`
		Groups   []string `json:"groups"`
	} `json:"user"`
	SourceIPs []string `json:"sourceIPs"`
	UserAgent string   `json:"userAgent"`
	ObjectRef struct {
		Resource   string `json:"resource"`
		Namespace  string `json:"namespace"`
		Name       string `json:"name,omitempty"`
		APIVersion string `json:"apiVersion"`
	} `json:"objectRef"`
	RequestReceivedTimestamp string            `json:"requestReceivedTimestamp"`
	StageTimestamp           string            `json:"stageTimestamp"`
	Annotations              map[string]string `json:"annotations"`
}

// CompleteAudit is Complete for the audit entry of an allowed write, to an object of the core API in a namespace.
func CompleteAudit(entry []byte) []byte {
	var e auditEvent
	mustDecode(entry, &e)
	e.Kind, e.APIVersion, e.Level, e.Stage = "Event", "audit.k8s.io/v1", "RequestResponse", "ResponseComplete"
	e.RequestURI = path.Join("/api/v1/namespaces", e.ObjectRef.Namespace, e.ObjectRef.Resource, e.ObjectRef.Name)
	e.ObjectRef.APIVersion = "v1"
	e.User.UID, e.User.Groups = UUID(e.User.Username), []string{"system:authenticated"}
	e.SourceIPs, e.UserAgent = []string{sourceAddress}, "Go-http-client/2.0"
	e.StageTimestamp = e.RequestReceivedTimestamp
	e.Annotations = map[string]string{
		"authorization.k8s.io/decision": "allow",
		"authorization.k8s.io/reason": `RBAC: allowed by ClusterRoleBinding "deployers" of ClusterRole "edit" ` +
			`to Group "system:authenticated"`,
	}
	return overlay(mustEncode(e), entry)
}
