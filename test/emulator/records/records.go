// Package records gives a test's log records every field that AWS writes. Holdfast takes other paths when a field is
// there: with an access key's id, for one, it reads the sign-in behind the key. A thin record would skip them.
package records

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"strings"
)

// trailRecord holds the fields that every CloudTrail record of a management call has.
type trailRecord struct {
	EventVersion       string          `json:"eventVersion"`
	UserIdentity       identity        `json:"userIdentity"`
	EventTime          string          `json:"eventTime"`
	EventSource        string          `json:"eventSource"`
	EventName          string          `json:"eventName"`
	AWSRegion          string          `json:"awsRegion"`
	SourceIPAddress    string          `json:"sourceIPAddress"`
	UserAgent          string          `json:"userAgent"`
	RequestParameters  json.RawMessage `json:"requestParameters"`
	ResponseElements   json.RawMessage `json:"responseElements"`
	RequestID          string          `json:"requestID"`
	EventID            string          `json:"eventID"`
	ReadOnly           bool            `json:"readOnly"`
	EventType          string          `json:"eventType"`
	ManagementEvent    bool            `json:"managementEvent"`
	RecipientAccountID string          `json:"recipientAccountId"`
	EventCategory      string          `json:"eventCategory"`
	TLSDetails         tlsDetails      `json:"tlsDetails,omitzero"`
}

type tlsDetails struct {
	TLSVersion               string `json:"tlsVersion"`
	CipherSuite              string `json:"cipherSuite"`
	ClientProvidedHostHeader string `json:"clientProvidedHostHeader"`
}

// sourceAddress is from a range that is set aside for documentation.
const sourceAddress = "192.0.2.10"

// Complete adds to a CloudTrail record the fields that it lacks, and keeps those that it has. The record must give
// its time, source, name and region, and its caller's ARN. Ids follow from the record, so they are the same in every
// run. It panics on what is not a record, since that is a fault in the test.
func Complete(record []byte) []byte {
	var r trailRecord
	mustDecode(record, &r)
	r.UserIdentity.complete(r.EventTime, r.UserAgent)

	r.EventVersion, r.EventType, r.EventCategory, r.ManagementEvent = "1.10", "AwsApiCall", "Management", true
	r.EventID, r.RequestID = UUID("event", string(record)), UUID("request", string(record))
	r.ReadOnly = isRead(r.EventName)
	r.RecipientAccountID = r.UserIdentity.AccountID
	// A service that calls on a principal's behalf stands in for the address, and no TLS details are logged.
	r.SourceIPAddress = cmp.Or(r.UserIdentity.InvokedBy, sourceAddress)
	if r.UserIdentity.InvokedBy == "" {
		r.TLSDetails = tlsDetails{"TLSv1.3", "TLS_AES_128_GCM_SHA256", r.host()}
	}
	return overlay(mustEncode(r), record)
}

func isRead(eventName string) bool {
	for _, verb := range []string{"Get", "List", "Describe", "AssumeRole"} {
		if strings.HasPrefix(eventName, verb) {
			return true
		}
	}
	return false
}

// host is the endpoint that the call went to. IAM has only a global one.
func (r *trailRecord) host() string {
	service, domain, _ := strings.Cut(r.EventSource, ".")
	if service == "iam" {
		return r.EventSource
	}
	return service + "." + r.AWSRegion + "." + domain
}

// overlay lays one JSON value over another. Two objects are joined member by member, and otherwise the upper one wins.
func overlay(lower, upper json.RawMessage) json.RawMessage {
	var joined, members map[string]json.RawMessage
	areObjects := json.Unmarshal(lower, &joined) == nil && json.Unmarshal(upper, &members) == nil
	if !areObjects || joined == nil || members == nil {
		return upper
	}
	for name, value := range members {
		joined[name] = overlay(joined[name], value)
	}
	return mustEncode(joined)
}

// UUID makes an id in the form of a UUID from some texts.
func UUID(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\n")))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[0:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}

// iamID makes one of IAM's unique ids from a text. Its prefix says what it is the id of.
func iamID(prefix, text string) string {
	sum := sha256.Sum256([]byte(text))
	return prefix + base32.StdEncoding.EncodeToString(sum[:10])
}

func mustDecode[T any](text []byte, into *T) {
	if err := json.Unmarshal(text, into); err != nil {
		panic(fmt.Errorf("not a record: %w", err))
	}
}

func mustEncode[T any](value T) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
