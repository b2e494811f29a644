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
func (r *Reader) value(h *head, n int, inTrail bool) error {
	text := h.text[:n]
	switch {
	case h.has(cloudTrailEvent):
		return r.wrapped(h, cloudTrailEvent, Entry{})
	case h.isTrail():
		return r.trailRecord(h, text, Entry{})
	case h.has(auditID):
		return r.auditEvent(h, text, Entry{})
	case h.has(detail):
		return r.wrapped(h, detail, Entry{EnvelopeAccount: string(h.get(account))})
	case h.startsWith(logEvents, '['):
		return r.payload(text)
	case h.has(awslogs):
		return r.lambdaEvent(h.raw(awslogs))
	case h.startsWith(message, '"'):
		millis, _ := strconv.ParseInt(string(h.raw(timestamp)), 10, 64)
		return r.logLine(h.get(message), Entry{Logged: kubeaudit.LogEvent{Timestamp: millis}.Time()})
	case inTrail && text[0] == '{' && !h.has(insightDetails):
		return r.trailRecord(h, text, Entry{})
	}
	r.Foreign++
	return nil
}

func (r *Reader) trailRecord(h *head, text []byte, e Entry) error {
	e.CloudTrail = text
	e.Skim = Skim{h.get(eventTime), h.get(eventName), h.get(eventSource), h.get(errorCode), h.get(recipientAccountID), h.get(awsRegion)}
	return r.emit(e)
}

func (r *Reader) auditEvent(h *head, text []byte, e Entry) error {
	e.Kube, e.Skim = text, Skim{Time: h.get(receivedAt), Name: h.get(verb)}
	if len(e.Skim.Time) == 0 {
		e.Skim.Time = h.get(timestamp)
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

// readAll checks that the text is one value and nothing more.
func (h *head) readAll(text []byte) verdict {
	n, v := h.read(text, false)
	if v == whole && n < len(text) {
		return malformed
	}
	return v
}

// wrapped passes on the CloudTrail record in a field, which holds it as an object or in a string.
func (r *Reader) wrapped(outer *head, f field, e Entry) error {
	text := outer.raw(f)
	if outer.startsWith(f, '"') {
		text = bytes.TrimSpace(outer.get(f))
	}
	var h head
	switch v := h.readAll(text); {
	case v == whole && h.isTrail():
		return r.trailRecord(&h, text, e)
	case v != whole && (f == cloudTrailEvent || h.isTrail()):
		r.isLog = true
		return r.problem(r.Position(), fmt.Errorf("%s does not hold a whole record", fieldNames[f]))
	}
	r.Foreign++
	return nil
}

// logLine passes on one message from CloudWatch Logs, where both EKS and a trail can write.
func (r *Reader) logLine(line []byte, e Entry) error {
	line = bytes.TrimSpace(line)
	var h head
	switch v := h.readAll(line); {
	case v == whole && h.isTrail():
		return r.trailRecord(&h, line, Entry{Logged: e.Logged})
	case v == whole && h.has(auditID):
		return r.auditEvent(&h, line, e)
	case v == tooDeep && h.startsAsLog():
		r.isLog = true
		return r.problem(r.Position(), errTooDeep)
	case h.isTrail():
		r.isLog = true
		return r.problem(r.Position(), errors.New("a log event does not hold a whole CloudTrail record"))
	case h.has(auditID):
		r.note("CloudWatch Logs cut some audit events short, so what those wrote is not known.")
		return r.kubeLine(line, e)
	case hasPrefix(line, authenticatorStart), e.Log.Cluster.Name != "" && len(line) > 0 && line[0] != '{':
		return r.kubeLine(line, e)
	}
	r.Foreign++
	return nil
}

// payload passes on the lines of a CloudWatch Logs subscription payload.
func (r *Reader) payload(text []byte) error {
	var p kubeaudit.Payload
	if err := json.Unmarshal(text, &p); err != nil {
		r.isLog = true
		return r.problem(r.Position(), fmt.Errorf("not a subscription payload: %w", err))
	}
	name, isEKS := kubeaudit.ClusterOf(p.LogGroup)
	if r.isLog = r.isLog || isEKS || p.IsControl(); p.IsControl() {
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
	if json.Unmarshal(text, &event) != nil || !strings.HasPrefix(event.Data, base64Magic) {
		r.Foreign++
		return nil //nolint:nilerr // some other object with that name
	}
	r.isLog = true
	payload, err := unpackPayload(event.Data)
	if err != nil {
		return r.problem(r.Position(), fmt.Errorf("awslogs.data: %w", err))
	}
	return r.payload(payload)
}
