package logfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/goccy/go-json"

	"holdfast/internal/input/kubeaudit"
)

// value passes on the records in one sound value. In a trail's list every object is a record, whatever it lacks.
func (r *Reader) value(o *object, inTrail bool) error {
	switch {
	case has(o.CloudTrailEvent):
		return r.wrapped(o.CloudTrailEvent, "CloudTrailEvent", Entry{})
	case o.isTrail():
		return r.trailRecord(o, Entry{})
	case has(o.AuditID) && !o.isFlattened():
		return r.auditEvent(o, Entry{})
	case has(o.Detail):
		return r.wrapped(o.Detail, "detail", Entry{EnvelopeAccount: string(unquote(o.Account))})
	case hasPrefix(o.LogEvents, "["):
		return r.payload(o.text)
	case has(o.AWSLogs):
		return r.lambdaEvent(o.AWSLogs)
	case has(o.ResultSet):
		for name, value := range namesAndValues(o.text) {
			r.noteShortfall(strings.ToLower(name), value)
		}
		return r.athenaResult(o.ResultSet)
	case hasPrefix(o.Message, `"`) && has(o.Timestamp) && !hasPrefix(o.Timestamp, `"`):
		millis, _ := strconv.ParseInt(string(o.Timestamp), 10, 64)
		return r.logLine(unquote(o.Message), Entry{Logged: kubeaudit.LogEvent{Timestamp: millis}.Time()})
	default:
		return r.otherValue(o, inTrail)
	}
}

// otherValue reads a value that has none of the members by which a record or its envelope is known.
func (r *Reader) otherValue(o *object, inTrail bool) error {
	switch {
	case has(o.InsightDetails):
	case inTrail && hasPrefix(o.text, "{"):
		return r.trailRecord(o, Entry{})
	case hasPrefix(o.text, "{"):
		return r.objectRow(o.text)
	case startsQuotedLine(o.text):
		return r.logLine(unquote(o.text), Entry{})
	}
	r.Foreign++
	return nil
}

func (r *Reader) trailRecord(o *object, e Entry) error {
	if !o.isCutDown() {
		return r.emitRecord(o, e)
	}
	r.outer = e
	err := r.objectRow(o.text)
	r.outer = Entry{}
	return err
}

func (r *Reader) emitRecord(o *object, e Entry) error {
	e.CloudTrail, e.Record, e.Time = o.text, &o.Record, o.EventTime
	if o.mistyped != nil && o.Relevant() {
		e.Err = fmt.Errorf("not a CloudTrail record: %w", o.mistyped)
	}
	return r.emit(e)
}

func (r *Reader) auditEvent(o *object, e Entry) error {
	e.Kube, e.Verb = o.text, o.Verb
	e.Time = cmp.Or(o.RequestReceivedTimestamp, string(unquote(o.Timestamp)))
	return r.emit(e)
}

func (r *Reader) kubeLine(line []byte, e Entry) error {
	e.Kube = line
	if rest, found := bytes.CutPrefix(line, []byte(authenticatorStart)); found {
		stamp, _, _ := bytes.Cut(rest, []byte(`"`))
		e.Time = string(stamp)
	}
	return r.emit(e)
}

// damagedRecord reports that the value being visited is part of a log, and cannot be read.
func (r *Reader) damagedRecord(cause error) error {
	r.isLog = true
	return r.problem(r.Position(), cause)
}

// wrapped passes on the CloudTrail record in an envelope's member, which holds it as an object or in a string.
func (r *Reader) wrapped(text []byte, name string, e Entry) error {
	if hasPrefix(text, `"`) {
		text = bytes.TrimSpace(unquote(text))
	}
	o := &r.inner
	switch isSound := o.decode(text); {
	case isSound && o.isTrail():
		return r.trailRecord(o, e)
	case !isSound && (name == "CloudTrailEvent" || salvage(text).isTrail()):
		return r.damagedRecord(fmt.Errorf("%s does not hold a whole record", name))
	}
	r.Foreign++
	return nil
}

// logLine passes on one message from CloudWatch Logs, where both EKS and a trail can write.
func (r *Reader) logLine(line []byte, e Entry) error {
	line = withoutPrefix(bytes.TrimSpace(line))
	isClusterText := e.Log.Cluster.Name != "" && len(line) > 0 && line[0] != '{'
	o := &r.inner
	switch {
	case hasPrefix(line, authenticatorStart), isClusterText:
		return r.kubeLine(line, e)
	case !hasPrefix(line, "{"):
	case !o.decode(line):
		return r.damagedLine(line, e)
	case o.isTrail():
		return r.trailRecord(o, Entry{Logged: e.Logged})
	case has(o.AuditID):
		return r.auditEvent(o, e)
	}
	r.Foreign++
	return nil
}

// damagedLine reads a message that starts as an object, and is not sound JSON.
func (r *Reader) damagedLine(line []byte, e Entry) error {
	o := salvage(line)
	_, d := valueEnd(line)
	switch {
	case d != nil && errors.Is(d.cause, errTooDeep) && o.isOfALog():
		return r.damagedRecord(errTooDeep)
	case o.isTrail():
		return r.damagedRecord(errors.New("a log event does not hold a whole CloudTrail record"))
	case has(o.AuditID):
		r.note("CloudWatch Logs cut some audit events short, so what those wrote is not known.")
		return r.kubeLine(line, e)
	case namesRecordField(line):
		return r.damagedRecord(errors.New("a log event holds a record that is not JSON; its quotes may have been changed"))
	}
	r.Foreign++
	return nil
}

// payload passes on the lines of a CloudWatch Logs subscription payload.
func (r *Reader) payload(text []byte) error {
	var p kubeaudit.Payload
	if err := json.Unmarshal(text, &p); err != nil {
		return r.damagedRecord(fmt.Errorf("not a subscription payload: %w", err))
	}
	name, isEKS := kubeaudit.ClusterOf(p.LogGroup)
	if isEKS || p.IsControl() {
		r.isLog = true
	}
	if p.IsControl() {
		return nil
	}
	log := kubeaudit.Log{Account: p.Owner}
	if isEKS {
		log.Cluster.Name = name
	}
	for _, event := range p.LogEvents {
		if err := r.logLine([]byte(event.Message), Entry{Log: log, Logged: event.Time()}); err != nil {
			return err
		}
	}
	return nil
}

// lambdaEvent passes on a payload in the form that a subscription gives to a function.
func (r *Reader) lambdaEvent(text []byte) error {
	var event struct{ Data string }
	isPayload := json.Unmarshal(text, &event) == nil && strings.HasPrefix(event.Data, base64Magic)
	if !isPayload { // some other object with that name
		r.Foreign++
		return nil
	}
	r.isLog = true
	payload, err := unpackPayload(event.Data)
	if err != nil {
		return r.problem(r.Position(), fmt.Errorf("awslogs.data: %w", err))
	}
	return r.payload(payload)
}
