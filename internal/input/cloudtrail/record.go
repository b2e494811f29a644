// Package cloudtrail turns CloudTrail records into facts, and says which records Holdfast needs.
package cloudtrail

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// Record is the part of a CloudTrail record that Holdfast reads. Parameters stay raw until the event is known,
// since one name has different types in different services.
type Record struct {
	EventID            string          `json:"eventID"`
	EventTime          string          `json:"eventTime"`
	EventSource        string          `json:"eventSource"`
	EventName          string          `json:"eventName"`
	AWSRegion          string          `json:"awsRegion"`
	UserAgent          string          `json:"userAgent"`
	SourceIPAddress    string          `json:"sourceIPAddress"`
	VPCEndpointID      string          `json:"vpcEndpointId"`
	UserIdentity       Identity        `json:"userIdentity"`
	ErrorCode          string          `json:"errorCode"`
	ErrorMessage       string          `json:"errorMessage"`
	RecipientAccountID string          `json:"recipientAccountId"`
	RequestParameters  json.RawMessage `json:"requestParameters"`
	ResponseElements   json.RawMessage `json:"responseElements"`
	Resources          json.RawMessage `json:"resources"`
}

// Identity is a record's userIdentity. Any field can be missing.
type Identity struct {
	Type             string `json:"type"`
	ARN              string `json:"arn"`
	AccountID        string `json:"accountId"`
	AccessKeyID      string `json:"accessKeyId"`
	PrincipalID      string `json:"principalId"`
	UserName         string `json:"userName"`
	InvokedBy        string `json:"invokedBy"`
	IdentityProvider string `json:"identityProvider"`
	SessionContext   struct {
		SourceIdentity string `json:"sourceIdentity"`
		SessionIssuer  struct {
			ARN string `json:"arn"`
		} `json:"sessionIssuer"`
		WebIDFederationData struct {
			FederatedProvider string `json:"federatedProvider"`
		} `json:"webIdFederationData"`
		Attributes struct {
			// MFAAuthenticated is "true" in quotes, which some exports drop.
			MFAAuthenticated any `json:"mfaAuthenticated"`
		} `json:"attributes"`
	} `json:"sessionContext"`
}

// Envelope is an EventBridge event. Of its fields, a sender controls all but Account and an "aws." Source.
type Envelope struct {
	Source     string          `json:"source"`
	DetailType string          `json:"detail-type"`
	Account    string          `json:"account"`
	Region     string          `json:"region"`
	Time       string          `json:"time"`
	Detail     json.RawMessage `json:"detail"`
}

// ErrOmitted marks a change whose parameters CloudTrail left out for their size. The record is sound, but it does
// not say what was changed.
var ErrOmitted = errors.New("CloudTrail omitted the parameters for their size")

// ErrMissing marks a change whose parameters do not name what it changed. The parameter's name follows it.
var ErrMissing = errors.New("requestParameters has no")

// Decode reads one record. One of no interest is never an error, whatever its fields hold.
func Decode(data []byte) (*Record, error) {
	var r Record
	err := json.Unmarshal(data, &r)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType && !r.Relevant() {
		err = nil
	}
	if err != nil {
		return nil, fmt.Errorf("not a CloudTrail record: %w", err)
	}
	return &r, nil
}

// CopyStrings gives each of the record's strings memory of its own. Facts and uses keep some of them, so a record that
// was decoded in place, in a buffer that will be used again, needs this first.
func (r *Record) CopyStrings() {
	who := &r.UserIdentity
	for _, text := range []*string{
		&r.EventID, &r.EventTime, &r.EventSource, &r.EventName, &r.AWSRegion, &r.UserAgent, &r.ErrorCode, &r.ErrorMessage,
		&r.RecipientAccountID, &who.Type, &who.ARN, &who.AccountID, &who.AccessKeyID, &who.PrincipalID, &who.UserName,
		&who.InvokedBy, &who.IdentityProvider, &who.SessionContext.SourceIdentity, &who.SessionContext.SessionIssuer.ARN,
		&r.SourceIPAddress, &r.VPCEndpointID, &who.SessionContext.WebIDFederationData.FederatedProvider,
	} {
		*text = strings.Clone(*text)
	}
}

// Relevant reports whether the record may hold a fact.
func (r *Record) Relevant() bool {
	_, known := r.event()
	return known || IsDenialCode(r.ErrorCode)
}

// Account is the account that the record was written for, or empty if it does not say.
func (r *Record) Account() string {
	arn, _ := fact.ParseARN(r.UserIdentity.ARN)
	return cmp.Or(r.RecipientAccountID, r.UserIdentity.AccountID, arn.Account)
}

// Facts reduces the record. It gives none for a record of no interest. A write that was denied is both a change and a
// denial, and a denial may be filed again under the role or resource that was asked for.
func (r *Record) Facts() ([]*fact.Fact, error) {
	var facts []*fact.Fact
	if e, known := r.event(); known {
		change, err := r.change(e)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", r.EventName, r.EventID, err)
		}
		if change != nil {
			facts = append(facts, change)
		}
	}
	if denial := r.denial(); denial != nil {
		facts = append(facts, denial)
	}
	if len(facts) == 0 {
		return nil, nil
	}
	when, err := ParseTime(r.EventTime)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", r.EventName, r.EventID, err)
	}
	for _, f := range facts {
		f.ID, f.Time, f.Account, f.Event = r.id(), when, r.Account(), r.EventName
		r.attribute(f)
		f.ShortenNames()
	}
	return withTargetsCopy(facts), nil
}

// listedResource is an item of a record's resources.
type listedResource struct{ Type, ARN, AccountID string }

// resourceOfType finds the first of the record's resources with a type. Exports give the list many shapes, and every
// use has a fallback.
func (r *Record) resourceOfType(resourceType string) listedResource {
	var list []listedResource
	_ = json.Unmarshal(r.Resources, &list)
	for _, resource := range list {
		if resource.Type == resourceType {
			return resource
		}
	}
	return listedResource{}
}

func (r *Record) resourceARN(resourceType string) string { return r.resourceOfType(resourceType).ARN }

// ParseTime reads an eventTime: RFC 3339, or one of the spellings with a zone that other tools give it.
func ParseTime(text string) (time.Time, error) {
	spelled := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	for _, zone := range []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC"} {
		when, err := time.Parse("2006-01-02T15:04:05"+zone, spelled)
		if err == nil && fact.IsEventTime(when) {
			return when.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("eventTime %q is not a time with a zone, such as 2026-03-02T09:10:04Z", text)
}

// id is the record's eventID or, for an export that drops it, a digest that the same record always gives.
func (r *Record) id() string {
	if r.EventID != "" {
		return r.EventID
	}
	who := r.UserIdentity.ARN
	text := fmt.Appendf(nil, "%q %q %q %q %s", r.EventTime, r.EventName, who, r.ErrorCode, r.RequestParameters)
	sum := sha256.Sum256(text)
	return "digest-" + hex.EncodeToString(sum[:12])
}

func (r *Record) actor() fact.Actor {
	who := r.UserIdentity
	principal := cmp.Or(who.ARN, who.SessionContext.SessionIssuer.ARN, who.UserName, who.InvokedBy, who.PrincipalID)
	actor := agent{r.UserAgent, who.InvokedBy}.actor()
	actor.Principal = fact.PlainARN(principal)
	actor.Session = strings.Clone(who.session()) // so that the fact does not keep the whole ARN alive
	return actor
}

// session is the name of the role session, from the end of the ARN or, where there is none, of the principal's id.
func (who *Identity) session() string {
	if who.ARN == "" {
		_, name, _ := strings.Cut(who.PrincipalID, ":")
		return name
	}
	if arn, _ := fact.ParseARN(who.ARN); strings.HasPrefix(arn.Resource, "assumed-role/") {
		return arn.Resource[strings.LastIndexByte(arn.Resource, '/')+1:]
	}
	return ""
}
