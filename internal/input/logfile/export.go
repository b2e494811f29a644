package logfile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

// export rebuilds CloudTrail records from the rows of the console's or Athena's CSV.
type export struct {
	layout
	reader  *Reader
	cells   []string
	mangled bool // an account id has been reported
	noZone  bool // some time has had no zone
}

const useOriginal = "scan the file as it was downloaded"

// cell is the current row's text in a column, and empty for a column that is missing or null.
func (e *export) cell(column string) string {
	i, found := e.columns[column]
	if !found || i >= len(e.cells) {
		return ""
	}
	text := strings.TrimSpace(e.cells[i])
	if strings.EqualFold(text, "null") || text == `\N` {
		return ""
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// isPartial reports whether the export is the console's, which has no request parameters.
func (e *export) isPartial() bool { return !e.has("requestparameters") }

func (e *export) noteLimits() {
	for _, limit := range []struct{ column, note string }{
		{
			"requestparameters",
			"request parameters, so policy texts, default versions, tags and EKS access entries were not checked",
		},
		{"useridentity", "caller ARNs, so session names stand in for principals, and denials were not checked"},
		{"useragent", "user agents, so the tool behind each change is not known"},
		{"errorcode", "error codes, so failed calls could not be told from changes"},
	} {
		if !e.has(limit.column) {
			e.reader.note("A CSV export has no " + limit.note + ".")
		}
	}
	if !e.has("recipientaccountid") && !e.has("useridentity") {
		e.reader.note("A CSV export does not name its account. Give it with --account.")
	}
}

var callName = regexp.MustCompile(`^[\w.:/ -]+$`)

func (e *export) record() (*cloudtrail.Record, error) {
	r := &cloudtrail.Record{
		EventID: e.cell("eventid"), EventName: e.cell("eventname"), EventSource: e.cell("eventsource"),
		AWSRegion: e.cell("awsregion"), UserAgent: e.cell("useragent"),
		ErrorCode: e.cell("errorcode"), ErrorMessage: e.cell("errormessage"),
	}
	if !callName.MatchString(r.EventName) {
		return nil, fmt.Errorf("the event name %q is not the name of a call", r.EventName)
	}
	when, err := e.time()
	if err != nil {
		return nil, err
	}
	r.EventTime = when
	r.RecipientAccountID = e.account()
	r.UserIdentity.UserName = e.cell("username")
	if roundedNumber.MatchString(r.UserIdentity.UserName) { // Terraform's session names are timestamps
		e.reader.note("A spreadsheet rounded the session names that are numbers, so separate runs may look like one.")
	}
	// Like a JSON record, a row of no interest is passed over whatever its other cells hold. The oldest layout has no
	// source, so there the name alone says that a row may be of interest.
	err = e.nested(r)
	knownByName := r.EventSource == "" && cloudtrail.EventSource(r.EventName) != ""
	if err != nil && (r.Relevant() || knownByName) {
		return nil, err
	}
	return r, nil
}

// nested reads the cells that hold structures of their own.
func (e *export) nested(r *cloudtrail.Record) error {
	identity, err := e.structure("useridentity")
	if err == nil && identity != nil {
		err = json.Unmarshal(identity, &r.UserIdentity)
	}
	if err != nil {
		return fmt.Errorf("useridentity: %w", err)
	}
	if e.isPartial() {
		return fromResources(r, e.cell("resources"))
	}
	r.RequestParameters, err = e.structure("requestparameters")
	if err != nil {
		return fmt.Errorf("requestparameters: %w", err)
	}
	r.ResponseElements, _ = e.structure("responseelements") // every use of it has a fallback
	return nil
}

// structure gives a cell as JSON, whether it was printed as that or as one of Athena's structs.
func (e *export) structure(column string) (json.RawMessage, error) {
	text := e.cell(column)
	var o outline
	switch v := o.readAll([]byte(text)); {
	case text == "":
		return nil, nil
	case v == whole:
		return o.text, nil
	case v == tooDeep:
		return nil, errTooDeep
	}
	return structToJSON(text)
}

// localLayouts are the ways in which an export gives a time with no zone.
var localLayouts = []string{"2006-01-02, 03:04:05 PM", time.DateTime, "2006-01-02T15:04:05", "2006/01/02 15:04:05"}

// time reads the forms that the console and Athena write, and those that a spreadsheet leaves unambiguous.
func (e *export) time() (string, error) {
	text := e.cell("eventtime")
	when, err := cloudtrail.ParseTime(text)
	if err != nil {
		when, err = time.Parse("January 2, 2006, 15:04:05 (UTC-07:00)", text) // as the console shows it
	}
	if err == nil {
		return when.UTC().Format(time.RFC3339Nano), nil
	}
	for _, layout := range localLayouts {
		if when, err := time.Parse(layout, text); err == nil {
			e.noZone = true
			e.reader.note("A CSV export's times have no zone, and were read as UTC.")
			return when.Format(time.RFC3339Nano), nil
		}
	}
	return "", fmt.Errorf("the event time %q is not like 2026-03-02T09:10:04Z; if a spreadsheet rewrote it, %s",
		text, useOriginal)
}

// roundedNumber matches a long number as spreadsheets print it, with either decimal mark.
var roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?[eE]\+?\d+$`)

// account reads the account id. One whose digits are lost is reported once, and its rows are read with no account.
func (e *export) account() string {
	const digits = 12
	text := strings.Trim(e.cell("recipientaccountid"), `='"`) // marks that keep a spreadsheet from reading a number
	text = strings.TrimSuffix(text, ".0")
	padded := strings.Repeat("0", max(0, digits-len(text))) + text
	switch {
	case text == "" || fact.IsAccount(text):
		return text
	case fact.IsAccount(padded) && len(text) >= digits-3:
		e.reader.note("A spreadsheet dropped the leading zeros of an account id, and they were put back.")
		return padded
	case !e.mangled:
		cause := fmt.Errorf("the account id %q is not twelve digits; if a spreadsheet rewrote it, %s", text, useOriginal)
		if roundedNumber.MatchString(text) {
			cause = fmt.Errorf("a spreadsheet turned the account id into %q, which loses digits; %s", text, useOriginal)
		}
		e.mangled = true
		e.reader.report(e.reader.Position(), cause)
	}
	return ""
}

// targets holds the request parameters that the console's Resources column can stand in for.
type targets struct {
	RoleName   string `json:"roleName,omitempty"`
	UserName   string `json:"userName,omitempty"`
	GroupName  string `json:"groupName,omitempty"`
	PolicyARN  string `json:"policyArn,omitempty"`
	PolicyName string `json:"policyName,omitempty"`
	Cluster    string `json:"name,omitempty"`
}

// uniqueID matches the ids that IAM gives to roles, users, groups and policies.
var uniqueID = regexp.MustCompile(`^A(RO|ID|GP|NP)A[A-Z0-9]{16,}$`)

// fromResources rebuilds a call's parameters from the resources that it touched. They come in any order, and one that
// was created comes three times: by name, by id and by ARN.
func fromResources(r *cloudtrail.Record, cell string) error {
	var resources []struct{ ResourceType, ResourceName string }
	if err := json.Unmarshal([]byte(cmp.Or(cell, "[]")), &resources); err != nil {
		return fmt.Errorf("the Resources column is not a JSON list: %w", err)
	}
	var t targets
	names := map[string]*string{
		"AWS::IAM::Role": &t.RoleName, "AWS::IAM::User": &t.UserName, "AWS::IAM::Group": &t.GroupName,
		"AWS::IAM::Policy": &t.PolicyName, "AWS::EKS::Cluster": &t.Cluster,
	}
	for _, resource := range resources {
		name, into := resource.ResourceName, names[resource.ResourceType]
		switch {
		case into == nil || uniqueID.MatchString(name):
		case into == &t.PolicyName && fact.Grant(name).IsManaged():
			t.PolicyARN = name
		default:
			*into = name[strings.LastIndexByte(name, '/')+1:]
		}
	}
	// The oldest layout has no source, and other services have a CreateUser or a DeleteCluster too.
	source := cloudtrail.EventSource(r.EventName)
	touchesEKS := source == cloudtrail.SourceEKS && t.Cluster != ""
	touchesIAM := source == cloudtrail.SourceIAM && t != (targets{})
	if touchesEKS || touchesIAM {
		r.EventSource = cmp.Or(r.EventSource, source)
	}
	r.RequestParameters, _ = json.Marshal(t) // strings cannot fail
	return nil
}
