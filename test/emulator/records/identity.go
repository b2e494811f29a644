package records

import (
	"cmp"
	"path"
	"strings"

	"holdfast/internal/core/fact"
)

// identity is a record's userIdentity.
type identity struct {
	Type             string         `json:"type,omitempty"`
	PrincipalID      string         `json:"principalId,omitempty"`
	ARN              string         `json:"arn,omitempty"`
	AccountID        string         `json:"accountId,omitempty"`
	AccessKeyID      string         `json:"accessKeyId,omitempty"`
	UserName         string         `json:"userName,omitempty"`
	IdentityProvider string         `json:"identityProvider,omitempty"`
	SessionContext   sessionContext `json:"sessionContext,omitzero"`
	InvokedBy        string         `json:"invokedBy,omitempty"`
}

type sessionContext struct {
	SessionIssuer sessionIssuer     `json:"sessionIssuer"`
	Attributes    sessionAttributes `json:"attributes"`
	Federation    struct {
		Provider string `json:"federatedProvider,omitempty"`
	} `json:"webIdFederationData,omitzero"`
}

type sessionIssuer struct {
	Type        string `json:"type"`
	PrincipalID string `json:"principalId"`
	ARN         string `json:"arn"`
	AccountID   string `json:"accountId"`
	UserName    string `json:"userName"`
}

type sessionAttributes struct {
	CreationDate     string `json:"creationDate"`
	MFAAuthenticated string `json:"mfaAuthenticated"`
}

// SessionKey is the id of the access key that Complete gives every call of a role's session.
func SessionKey(sessionARN string) string { return iamID("ASIA", sessionARN) }

// complete fills in what follows from the ARN of a role's session or of a user. Other callers have no more to them.
func (who *identity) complete(eventTime, userAgent string) {
	if isService := strings.HasSuffix(userAgent, ".amazonaws.com"); isService && userAgent != consoleAgent {
		who.InvokedBy = cmp.Or(who.InvokedBy, userAgent)
	}
	arn, _ := fact.ParseARN(who.ARN)
	who.AccountID = cmp.Or(who.AccountID, arn.Account)
	kind, name, _ := strings.Cut(arn.Resource, "/")
	switch kind {
	case "assumed-role":
		role, session, _ := strings.Cut(name, "/")
		roleARN := fact.ARN{Partition: arn.Partition, Service: "iam", Account: arn.Account, Resource: "role/" + role}
		roleID := iamID("AROA", roleARN.String())
		who.Type, who.PrincipalID, who.AccessKeyID = "AssumedRole", roleID+":"+session, SessionKey(who.ARN)
		who.SessionContext = sessionContext{
			SessionIssuer: sessionIssuer{"Role", roleID, roleARN.String(), arn.Account, role},
			Attributes:    sessionAttributes{CreationDate: eventTime, MFAAuthenticated: "false"},
			Federation:    who.SessionContext.Federation,
		}
	case "user":
		who.Type, who.UserName = "IAMUser", path.Base(name)
		who.PrincipalID, who.AccessKeyID = iamID("AIDA", who.ARN), iamID("AKIA", who.ARN)
	}
}

// consoleAgent looks like a service's name, and is a person's own call.
const consoleAgent = "console.amazonaws.com"
