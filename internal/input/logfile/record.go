package logfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"holdfast/internal/input/kubeaudit"
)

// value passes on the records in one sound value, n bytes long. In a trail's list every object is a record, whatever
// it lacks.
func (r *Reader) value(o *outline, n int, inTrail bool) error {
	text := o.text[:n]
	switch {
	case o.has(cloudTrailEvent):
		return r.wrapped(o, cloudTrailEvent, Entry{})
	case o.isTrail():
		return r.trailRecord(o, text, Entry{})
	case o.has(auditID) && !isFlattened(o, text):
		return r.auditEvent(o, text, Entry{})
	case o.has(detail):
		return r.wrapped(o, detail, Entry{EnvelopeAccount: string(o.get(account))})
	case o.startsWith(logEvents, '['):
		return r.payload(text)
	case o.has(awslogs):
		return r.lambdaEvent(o.raw(awslogs))
	case o.has(resultSet):
		r.noteShortfall(o)
		return r.athenaResult(o.raw(resultSet))
	case o.startsWith(message, '"') && o.has(timestamp) && !o.startsWith(timestamp, '"'):
		millis, _ := strconv.ParseInt(string(o.raw(timestamp)), 10, 64)
		return r.logLine(o.get(message), Entry{Logged: kubeaudit.LogEvent{Timestamp: millis}.Time()})
	default:
		return r.otherValue(o, text, inTrail)
	}
}

// otherValue reads a value that has none of the members by which a record or its wrapper is known.
func (r *Reader) otherValue(o *outline, text []byte, inTrail bool) error {
	switch {
	case o.has(insightDetails):
	case inTrail && text[0] == '{':
		return r.trailRecord(o, text, Entry{})
	case text[0] == '{':
		return r.objectRow(text)
	case startsQuotedLine(text):
		return r.logLine(unquote(text), Entry{})
	}
	r.Foreign++
	return nil
}

// isFlattened reports whether an audit event's fields are columns, as Logs Insights gives them. A whole event is
// passed over at the cost of one comparison, since it starts with its kind.
func isFlattened(o *outline, text []byte) bool {
	return !hasPrefix(text, `{"kind"`) && o.has(verb) && bytes.Contains(text, []byte(`"objectRef.resource"`))
}

func (r *Reader) trailRecord(o *outline, text []byte, e Entry) error {
	if o.isCutDown() {
		r.outer = e
		err := r.objectRow(text)
		r.outer = Entry{}
		return err
	}
	e.CloudTrail = text
	e.Skim = Skim{
		Time:      o.get(eventTime),
		Name:      o.get(eventName),
		Source:    o.get(eventSource),
		ErrorCode: o.get(errorCode),
		Account:   o.get(recipientAccountID),
		Region:    o.get(awsRegion),
	}
	return r.emit(e)
}

func (r *Reader) auditEvent(o *outline, text []byte, e Entry) error {
	e.Kube, e.Skim = text, Skim{Time: o.get(receivedAt), Name: o.get(verb)}
	if len(e.Skim.Time) == 0 {
		e.Skim.Time = o.get(timestamp)
	}
	return r.emit(e)
}

func (r *Reader) kubeLine(line []byte, e Entry) error {
	e.Kube = line
	if rest, found := bytes.CutPrefix(line, []byte(authenticatorStart)); found {
		e.Skim.Time, _, _ = bytes.Cut(rest, []byte(`"`))
	}
	return r.emit(e)
}

// damagedRecord reports that the value being visited is part of a log, and cannot be read.
func (r *Reader) damagedRecord(cause error) error {
	r.isLog = true
	return r.problem(r.Position(), cause)
}

// wrapped passes on the CloudTrail record in a field, which holds it as an object or in a string.
func (r *Reader) wrapped(outer *outline, f field, e Entry) error {
	text := outer.raw(f)
	if outer.startsWith(f, '"') {
		text = bytes.TrimSpace(outer.get(f))
	}
	var o outline
	switch v := o.readAll(text); {
	case v == whole && o.isTrail():
		return r.trailRecord(&o, text, e)
	case v != whole && (f == cloudTrailEvent || o.isTrail()):
		return r.damagedRecord(fmt.Errorf("%s does not hold a whole record", fieldNames[f]))
	}
	r.Foreign++
	return nil
}

// logLine passes on one message from CloudWatch Logs, where both EKS and a trail can write.
func (r *Reader) logLine(line []byte, e Entry) error {
	line = withoutPrefix(bytes.TrimSpace(line))
	isClusterText := e.Log.Cluster.Name != "" && len(line) > 0 && line[0] != '{'
	var o outline
	switch v := o.readAll(line); {
	case v == whole && o.isTrail():
		return r.trailRecord(&o, line, Entry{Logged: e.Logged})
	case v == whole && o.has(auditID):
		return r.auditEvent(&o, line, e)
	case v == tooDeep && o.startsAsLog():
		return r.damagedRecord(errTooDeep)
	case o.isTrail():
		return r.damagedRecord(errors.New("a log event does not hold a whole CloudTrail record"))
	case o.has(auditID):
		r.note("CloudWatch Logs cut some audit events short, so what those wrote is not known.")
		return r.kubeLine(line, e)
	case v == malformed && hasPrefix(line, "{") && namesRecordField(line):
		return r.damagedRecord(errors.New("a log event holds a record that is not JSON; its quotes may have been changed"))
	case hasPrefix(line, authenticatorStart), isClusterText:
		return r.kubeLine(line, e)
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
