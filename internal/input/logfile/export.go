package logfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/goccy/go-json"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/timetext"
)

// export rebuilds a CloudTrail record from one row.
type export struct {
	row
	reader *Reader
	noZone bool
}

const useOriginal = "scan the file as it was downloaded"

// callRow passes on a row that has some of a CloudTrail record's fields.
func (r *Reader) callRow(w row) error {
	e := &export{row: w, reader: r}
	record, err := e.record()
	if err != nil {
		return r.damagedRecord(err)
	}
	text, err := json.Marshal(record)
	if err != nil {
		return r.damagedRecord(err)
	}
	if r.row == 0 { // a CSV file's limits are noted once, from its header
		r.noteLimits("An export", w.header)
	}
	entry := r.outer
	entry.Partial, entry.LocalTime = !w.has("requestparameters"), e.noZone
	r.inner.decode(text)
	return r.emitRecord(&r.inner, entry)
}

// noteLimits says what cannot be checked for want of a column.
func (r *Reader) noteLimits(subject string, h header) {
	if h.has("eventversion") && r.row == 0 { // a whole record leaves out the fields that it has no value for
		return
	}
	namesCaller := h.has("caller") || h.hasPartsOf("useridentity")
	for _, limit := range []struct {
		has  bool
		note string
	}{
		{
			h.hasPartsOf("requestparameters"),
			"request parameters, so policy texts, default versions, tags and EKS access entries were not checked",
		},
		{namesCaller, "caller ARNs, so session names stand in for principals, and denials were not checked"},
		{h.has("useragent"), "user agents, so the tool behind each change is not known"},
		{h.has("errorcode"), "error codes, so failed calls could not be told from changes"},
	} {
		if !limit.has {
			r.note(subject + " has no " + limit.note + ".")
		}
	}
	if !h.has("recipientaccountid") && !namesCaller {
		r.note(subject + " does not name its account. Give it with --account.")
	}
}

var callName = regexp.MustCompile(`^[\w.:/ -]+$`)

func (e *export) record() (*cloudtrail.Record, error) {
	r := &cloudtrail.Record{
		EventID: e.cell("eventid"), EventName: e.cell("eventname"), EventSource: e.source(),
		AWSRegion: e.cell("awsregion"), UserAgent: e.cell("useragent"),
		ErrorCode: e.cell("errorcode"), ErrorMessage: e.cell("errormessage"),
	}
	// Like a whole record, a row of no interest is passed over whatever its other cells hold. In a CSV file a bad name
	// or time is still reported, since it shows that the columns have slipped or a spreadsheet has rewritten them.
	mayMatter := r.Relevant() || r.EventSource == "" && isUnderstood(r.EventName)
	isCSV := e.reader.row > 0
	if isCSV && !callName.MatchString(r.EventName) {
		return nil, fmt.Errorf("the event name %q is not the name of a call", r.EventName)
	}
	var err error
	r.EventTime, err = e.time()
	if err != nil && (isCSV || mayMatter) {
		return nil, err
	}
	r.RecipientAccountID = e.account()
	err = errors.Join(e.readCaller(&r.UserIdentity), e.readParameters(r))
	if err != nil && mayMatter {
		return nil, err
	}
	if r.EventSource == "" {
		e.completeSource(r)
	}
	return r, nil
}

// source is the row's eventSource, which a query may have shortened to "iam". It is empty if the row has none.
func (e *export) source() string {
	text := e.cell("eventsource")
	if strings.Contains(text, ".amazonaws.com") || e.names("eventsource") && strings.Contains(text, ".") {
		return text
	}
	if known := cloudtrail.EventSource(e.cell("eventname")); text != "" && strings.HasPrefix(known, text+".") {
		return known
	}
	if e.names("eventsource") {
		return text
	}
	return ""
}

// completeSource infers a missing eventSource, or says what is not checked without it.
func (e *export) completeSource(r *cloudtrail.Record) {
	inferSource(r)
	namesNoAction := cloudtrail.IsDenialCode(r.ErrorCode) && cloudtrail.ParseMessage(r.ErrorMessage).Action == ""
	switch {
	case r.EventSource != "":
		e.reader.note("Some records have no eventSource, so their service was inferred from the name of the call.")
	case namesNoAction:
		r.ErrorCode = "" // or it would be read as the denial of an action with no service
		e.reader.note("Some denials have neither an eventSource nor a message that names the action, and were not " +
			"checked. Add eventSource to the export.")
	case isUnderstood(r.EventName):
		e.reader.note("Some " + r.EventName + " records have no eventSource and may be any service's, so they were " +
			"not checked. Add eventSource to the export.")
	}
}

// readCaller reads the identity, or whichever part of it was picked out.
func (e *export) readCaller(who *cloudtrail.Identity) error {
	if !e.userNameIsTarget() {
		who.UserName = e.cell("username")
	}
	identity, err := e.structure("useridentity")
	caller := e.cell("caller")
	switch text := e.cell("useridentity"); {
	case strings.HasPrefix(text, "arn:"):
		caller, identity, err = text, nil, nil
	case identity == nil && strings.HasPrefix(caller, "{"):
		identity, err = structureOf(caller)
	}
	if err == nil && identity != nil {
		err = json.Unmarshal(identity, who)
	}
	if err != nil {
		return fmt.Errorf("useridentity: %w", err)
	}
	caller = strings.Trim(caller, `"`)
	if strings.HasPrefix(caller, "arn:") {
		who.ARN = cmp.Or(who.ARN, caller)
	} else if identity == nil {
		who.UserName = cmp.Or(who.UserName, caller)
	}
	if roundedNumber.MatchString(who.UserName) { // Terraform's session names are timestamps
		e.reader.note("A spreadsheet rounded the session names that are numbers, so separate runs may look like one.")
	}
	return nil
}

// readParameters reads the request's parameters, or rebuilds them from the columns that stand in for them.
func (e *export) readParameters(r *cloudtrail.Record) error {
	r.ResponseElements, _ = e.structure("responseelements") // every use of it has a fallback
	var err error
	switch {
	case e.hasPartsOf("requestparameters"):
		r.Resources, _ = e.structure("resources") // likewise
		r.RequestParameters, err = e.structure("requestparameters")
		if err != nil {
			return fmt.Errorf("requestparameters: %w", err)
		}
	case e.hasPickedParameters():
		r.RequestParameters = e.pickedParameters()
	default:
		var t targets
		t, err = targetsOf(e.cell("resources"))
		r.RequestParameters, _ = json.Marshal(t) // strings cannot fail
	}
	return err
}

func (e *export) time() (string, error) {
	text := e.cell("eventtime")
	if !e.has("eventtime") {
		return "", errors.New("the record has no eventTime; add it to the query, or " + saveRecords)
	}
	when, err := timetext.Parse(text)
	if err != nil {
		return "", fmt.Errorf("the event time %q %w; if a spreadsheet rewrote it, %s", text, err, useOriginal)
	}
	isUTC := e.reader.timesAreUTC || e.titles[e.columns["eventtime"]] == "@timestamp"
	if !when.HasZone && !isUTC {
		e.noZone = true
		e.reader.note(e.subject() + "'s times have no zone, and were read as UTC.")
	}
	if !when.HasSeconds {
		e.reader.note(e.subject() + "'s times have no seconds, so the order of the calls within a minute is not known.")
	}
	return when.UTC.Format(time.RFC3339Nano), nil
}

func (e *export) subject() string {
	if e.reader.row > 0 {
		return "A CSV export"
	}
	return "An export"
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
	case !e.reader.hasMangledAccount && e.names("recipientaccountid"):
		cause := fmt.Errorf("the account id %q is not twelve digits; if a spreadsheet rewrote it, %s", text, useOriginal)
		if roundedNumber.MatchString(text) {
			cause = fmt.Errorf("a spreadsheet turned the account id into %q, which loses digits; %s", text, useOriginal)
		}
		e.reader.hasMangledAccount = true
		e.reader.report(e.reader.Position(), cause)
	}
	return ""
}
