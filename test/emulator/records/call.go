package records

import (
	"cmp"
	"encoding/json"
	"time"

	"holdfast/internal/core/fact"
)

// Session is a session of a role, and the program that uses it.
type Session struct {
	Account, Role, Name, UserAgent string
	// AccessKeyID is made from the session's ARN if it is empty.
	AccessKeyID string
}

// ARN is the session's ARN.
func (s Session) ARN() string {
	return "arn:aws:sts::" + s.Account + ":assumed-role/" + s.Role + "/" + s.Name
}

func (s Session) roleARN() string { return "arn:aws:iam::" + s.Account + ":role/" + s.Role }

// Call is one API call. Its Parameters and its Response are JSON, and are null if they are empty.
type Call struct {
	// ID is made from the rest of the record if it is empty.
	ID   string
	Time time.Time
	// Service is the start of the eventSource, and Region where the call is logged. Both are IAM's if they are empty.
	Service, Region      string
	Name                 string
	Parameters, Response string
	// ErrorCode and ErrorMessage are set for a call that failed.
	ErrorCode, ErrorMessage string
}

// callRecord is the part of a record that a test chooses.
type callRecord struct {
	EventID            string          `json:"eventID,omitempty"`
	EventTime          string          `json:"eventTime"`
	EventSource        string          `json:"eventSource"`
	EventName          string          `json:"eventName"`
	AWSRegion          string          `json:"awsRegion"`
	UserAgent          string          `json:"userAgent"`
	UserIdentity       identity        `json:"userIdentity"`
	RecipientAccountID string          `json:"recipientAccountId"`
	RequestParameters  json.RawMessage `json:"requestParameters"`
	ResponseElements   json.RawMessage `json:"responseElements"`
	ErrorCode          string          `json:"errorCode,omitempty"`
	ErrorMessage       string          `json:"errorMessage,omitempty"`
	Resources          []resource      `json:"resources,omitempty"`
}

type resource struct {
	AccountID string `json:"accountId"`
	Type      string `json:"type"`
	ARN       string `json:"ARN"`
}

// Record is the whole record of a call that the session makes.
func (s Session) Record(c Call) []byte {
	r := s.describe(c)
	r.UserIdentity = identity{ARN: s.ARN(), AccessKeyID: s.AccessKeyID}
	return Complete(mustEncode(r))
}

// describe leaves out only who made the call.
func (s Session) describe(c Call) callRecord {
	return callRecord{
		EventID:            c.ID,
		EventTime:          c.Time.UTC().Format(time.RFC3339),
		EventSource:        cmp.Or(c.Service, "iam") + ".amazonaws.com",
		EventName:          c.Name,
		AWSRegion:          cmp.Or(c.Region, fact.IAMRegion("")),
		UserAgent:          s.UserAgent,
		RecipientAccountID: s.Account,
		RequestParameters:  json.RawMessage(cmp.Or(c.Parameters, "null")),
		ResponseElements:   json.RawMessage(cmp.Or(c.Response, "null")),
		ErrorCode:          c.ErrorCode,
		ErrorMessage:       c.ErrorMessage,
	}
}
