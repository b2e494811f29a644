package logfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// field is a top-level member that tells what an object is, or that a Skim holds.
type field uint8

const (
	other field = iota // any member that is not one of these

	eventVersion
	eventTime
	eventName
	eventSource
	errorCode
	awsRegion
	recipientAccountID
	insightDetails
	userIdentity
	requestParameters

	auditID
	verb
	receivedAt
	timestamp

	detail
	account
	cloudTrailEvent
	message
	logEvents
	awslogs
	resultSet

	// These say whether a list of results is all that there was.
	nextToken
	queryState
	queryStatus
	statistics

	// These are lists of records. They come last, so that one comparison tells them from the rest.
	records
	events
	items
	results
	queryResultRows

	fieldCount
)

var fieldNames = [fieldCount]string{
	eventVersion:       "eventVersion",
	eventTime:          "eventTime",
	eventName:          "eventName",
	eventSource:        "eventSource",
	errorCode:          "errorCode",
	awsRegion:          "awsRegion",
	recipientAccountID: "recipientAccountId",
	insightDetails:     "insightDetails",
	auditID:            "auditID",
	verb:               "verb",
	receivedAt:         "requestReceivedTimestamp",
	timestamp:          "timestamp",
	detail:             "detail",
	account:            "account",
	cloudTrailEvent:    "CloudTrailEvent",
	message:            "message",
	logEvents:          "logEvents",
	awslogs:            "awslogs",
	records:            "Records",
	events:             "Events",
	userIdentity:       "userIdentity",
	requestParameters:  "requestParameters",
	resultSet:          "ResultSet",
	nextToken:          "NextToken",
	queryState:         "status",
	queryStatus:        "QueryStatus",
	statistics:         "statistics",
	results:            "results",
	queryResultRows:    "QueryResultRows",
	items:              "items",
}

// slot is a hash of an ASCII name of three or more bytes that ignores case. No two of fieldNames share one.
func slot[T string | []byte](name T) uint8 {
	const letter = 31 // the bits that the two cases of a letter share
	n := len(name)
	return uint8(n&0xff)*1 + (name[n-3]&letter)*8 + name[0]&letter
}

var fieldBySlot = func() (table [256]field) {
	for f := other + 1; f < fieldCount; f++ {
		table[slot(fieldNames[f])] = f
	}
	return table
}()

// plainField finds the field for an ASCII name with no escapes. Like encoding/json, it ignores case.
func plainField(name []byte) field {
	if len(name) < 3 {
		return other
	}
	f := fieldBySlot[slot(name)]
	if f == other || !sameName(fieldNames[f], name) {
		return other
	}
	return f
}

// sameName compares ASCII names without regard to case.
func sameName(want string, name []byte) bool {
	const lowerCase = 0x20 // the bit that tells a letter's two cases apart
	if len(want) != len(name) || want[0]|lowerCase != name[0]|lowerCase {
		return false
	}
	return want == string(name) || strings.EqualFold(want, string(name))
}

// quotedField finds the field for any name, given with its quotes.
func quotedField(quoted []byte) field {
	name := string(unquote(quoted))
	for f := other + 1; f < fieldCount; f++ {
		if strings.EqualFold(fieldNames[f], name) {
			return f
		}
	}
	return other
}

// unquote decodes a sound JSON string, and gives nil for any other value. It copies only if it must.
func unquote(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	if bytes.IndexByte(value, '\\') < 0 && utf8.Valid(value) {
		return value[1 : len(value)-1]
	}
	var text string
	_ = json.Unmarshal(value, &text) // its syntax has been checked
	return []byte(text)
}
