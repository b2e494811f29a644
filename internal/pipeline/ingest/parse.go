package ingest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
)

type event struct {
	account   string
	facts     []*fact.Fact
	heartbeat bool
}

// parse reads an event and checks its provenance. A sender controls all of the detail, but not the envelope's account
// nor a source that starts with "aws.", so everything is held to those two.
func (in *Ingester) parse(m Message) (event, error) {
	var envelope cloudtrail.Envelope
	if err := json.Unmarshal([]byte(m.Body), &envelope); err != nil {
		return event{}, fmt.Errorf("not an EventBridge event: %w", err)
	}
	if !fact.IsAccount(envelope.Account) {
		return event{}, fmt.Errorf("the event's account is %q", envelope.Account)
	}
	read := fromCloudTrail
	if envelope.Source == fact.RelaySource {
		read = fromRelay
	}
	e, err := read(envelope)
	if err != nil {
		return event{}, err
	}
	e.account = envelope.Account
	// A denied DeleteCluster is rare and is a finding by itself, so it is kept even where denials are not.
	e.facts = slices.DeleteFunc(e.facts, func(f *fact.Fact) bool {
		return f.Denial != nil && f.Cluster.Name == "" && !in.Settings.KeepsDenials(f.Account)
	})
	for _, f := range e.facts {
		if m.Direct {
			f.Origin = fact.OriginInvoke
		}
	}
	return e, nil
}

func fromCloudTrail(envelope cloudtrail.Envelope) (event, error) {
	service, fromAWS := strings.CutPrefix(envelope.Source, "aws.")
	if !fromAWS || strings.HasPrefix(service, "partner") || envelope.DetailType != cloudtrail.DetailType {
		return event{}, fmt.Errorf("%q from %q is not a CloudTrail event from AWS", envelope.DetailType, envelope.Source)
	}
	record, err := cloudtrail.Decode(envelope.Detail)
	if err != nil {
		return event{}, err
	}
	if record.RecipientAccountID = cmp.Or(record.RecipientAccountID, envelope.Account); record.RecipientAccountID != envelope.Account {
		return event{}, fmt.Errorf("the envelope is from account %s, and the record says %q", envelope.Account, record.RecipientAccountID)
	}
	facts, err := record.Facts()
	for _, f := range facts {
		if f.Origin = fact.OriginEvent; !f.IsDenial() && record.EventSource != service+".amazonaws.com" {
			return event{}, fmt.Errorf("the envelope is from %s, and the record says %s", envelope.Source, record.EventSource)
		}
	}
	return event{facts: facts, heartbeat: record.EventName == cloudtrail.HeartbeatEvent}, err
}

// fromRelay accepts only Kubernetes facts, for the envelope's account. Any principal there could have sent them.
func fromRelay(envelope cloudtrail.Envelope) (event, error) {
	var detail fact.Relayed
	if err := json.Unmarshal(envelope.Detail, &detail); err != nil {
		return event{}, fmt.Errorf("not a relay's event: %w", err)
	}
	if len(detail.Facts) == 0 {
		return event{}, errors.New("a relay's event has no facts")
	}
	for i, f := range detail.Facts {
		switch {
		case f == nil || f.ID == "" || f.Time.Year() < 2000 || f.Cluster.Name == "" || !wellFormed(f):
			return event{}, fmt.Errorf("fact %d of a relay's event is not a whole Kubernetes fact", i+1)
		case f.Account != envelope.Account:
			return event{}, fmt.Errorf("the envelope is from account %s, and a relayed fact says %q", envelope.Account, f.Account)
		}
		f.Origin, f.Time = fact.OriginRelay, f.Time.UTC()
	}
	return event{facts: detail.Facts}, nil
}

// wellFormed reports whether a fact has what its operation needs, and nothing that would file it under an IAM subject.
func wellFormed(f *fact.Fact) bool {
	if f.Denial != nil || f.Observed != nil || f.Entry != nil || (f.RBAC == nil) != (f.Grant == "") {
		return false
	}
	switch f.Op {
	case fact.OpAuthWrite, fact.OpAuthRejected:
		return f.Holder == "" && f.HolderARN == "" && f.RBAC == nil && (f.Auth != nil) == (f.Op == fact.OpAuthWrite)
	case fact.OpRBAC:
		return f.Holder == "" && f.RBAC != nil && f.Grant == f.RBAC.Grant() && !f.Grant.IsManaged()
	case fact.OpDeny, fact.OpUse:
		return f.Holder.Kind() == fact.ServiceAccount && f.Call != nil && f.RBAC == nil
	case fact.OpUnmapped:
		holder, isHolder := fact.HolderOfARN(f.HolderARN)
		return isHolder && holder == f.Holder && f.RBAC == nil && f.Auth == nil
	default:
		return false
	}
}
