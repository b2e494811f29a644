package ingest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/relayed"
)

// event is what one message holds.
type event struct {
	account string
	facts   []*fact.Fact
	// heartbeat marks the event of a snapshot's own read, which shows that the account's events arrive.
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
	e.facts = slices.DeleteFunc(e.facts, in.isUnwanted)
	if m.Direct {
		for _, f := range e.facts {
			f.Origin = fact.OriginInvoke
		}
	}
	return e, nil
}

// isUnwanted reports whether a fact is an AWS denial in an account whose denials are off. A denied DeleteCluster
// and a stack's rejected operation are rare, and each can be a finding by itself, so they are kept even there.
func (in *Ingester) isUnwanted(f *fact.Fact) bool {
	isOrdinaryDenial := f.Denial != nil && f.Cluster.Name == "" && f.Stack == ""
	return isOrdinaryDenial && !in.Settings.KeepsDenials(f.Account)
}

func fromCloudTrail(envelope cloudtrail.Envelope) (event, error) {
	service, hasPrefix := strings.CutPrefix(envelope.Source, "aws.")
	fromAWS := hasPrefix && !strings.HasPrefix(service, "partner") // a partner's source is aws.partner/NAME
	if !fromAWS || envelope.DetailType != cloudtrail.DetailType {
		return event{}, fmt.Errorf("%q from %q is not a CloudTrail event from AWS", envelope.DetailType, envelope.Source)
	}
	record, err := cloudtrail.Decode(envelope.Detail)
	if err != nil {
		return event{}, err
	}
	record.RecipientAccountID = cmp.Or(record.RecipientAccountID, envelope.Account)
	if record.RecipientAccountID != envelope.Account {
		return event{}, fmt.Errorf("the envelope is from account %s, and the record says %q",
			envelope.Account, record.RecipientAccountID)
	}
	facts, err := record.Facts()
	if err != nil {
		return event{}, err
	}
	// Any service can deny a call, and some name themselves differently in the two places. Only changes must match.
	sourcesMatch := record.EventSource == service+".amazonaws.com"
	for _, f := range facts {
		if !f.IsDenial() && !sourcesMatch {
			return event{}, fmt.Errorf("the envelope is from %s, and the record says %s",
				envelope.Source, record.EventSource)
		}
		f.Origin = fact.OriginEvent
	}
	return event{facts: facts, heartbeat: record.EventName == cloudtrail.HeartbeatEvent}, nil
}

// fromRelay accepts only Kubernetes facts, for the envelope's account. Any principal there could have sent them.
func fromRelay(envelope cloudtrail.Envelope) (event, error) {
	facts, err := relayed.Decode(envelope.Detail)
	if err != nil {
		return event{}, err
	}
	for i, f := range facts {
		if !isKubernetesFact(f) {
			return event{}, fmt.Errorf("fact %d of a relay's event is not a whole Kubernetes fact", i+1)
		}
		if f.Account != envelope.Account {
			return event{}, fmt.Errorf("the envelope is from account %s, and a relayed fact says %q",
				envelope.Account, f.Account)
		}
		f.Origin, f.Time = fact.OriginRelay, f.Time.UTC()
		f.ShortenNames()
	}
	return event{facts: facts}, nil
}

// isKubernetesFact reports whether a fact has what its operation needs, and nothing that would file it under an IAM
// subject.
func isKubernetesFact(f *fact.Fact) bool {
	if f == nil || f.ID == "" || f.Time.Year() < 2000 || f.Cluster.Name == "" {
		return false
	}
	if f.Denial != nil || f.Entry != nil {
		return false
	}
	if f.Op == fact.OpSet || f.Op == fact.OpGrant {
		return isAccountWrite(f)
	}
	if f.Observed != nil {
		return false
	}
	if f.Op == fact.OpRBAC {
		return isRBACWrite(f)
	}
	return f.RBAC == nil && f.Grant == "" && hasItsParts(f)
}

// isAccountWrite allows a service account's own two edges, and no Pod Identity association: that is AWS's to report.
func isAccountWrite(f *fact.Fact) bool {
	isAccount := f.Holder.Kind() == fact.ServiceAccount && f.Grant.Type() == fact.AccountObject
	if !isAccount || f.Call == nil || f.RBAC != nil || f.HolderID != "" || (f.Observed != nil) != (f.Op == fact.OpSet) {
		return false
	}
	return f.Observed == nil || !slices.ContainsFunc(f.Observed.Edges, func(e fact.ObservedEdge) bool {
		return e.Grant.Type() != fact.AccountObject && e.Grant.Type() != fact.IRSA
	})
}

func isRBACWrite(f *fact.Fact) bool {
	return f.Holder == "" && f.RBAC != nil && f.Grant == f.RBAC.Grant() && !f.Grant.IsManaged()
}

func hasItsParts(f *fact.Fact) bool {
	namesNoHolder := f.Holder == "" && f.HolderARN == ""
	switch f.Op {
	case fact.OpAuthWrite:
		return namesNoHolder && f.Auth != nil
	case fact.OpAuthRejected:
		return namesNoHolder && f.Auth == nil
	case fact.OpUse, fact.OpRelease:
		return f.Holder.Kind() == fact.ServiceAccount && f.Call != nil
	case fact.OpDeny, fact.OpAllow:
		return isCallersOwn(f)
	case fact.OpRetire:
		return namesNoHolder && f.Call != nil
	case fact.OpUnmapped:
		holder, isHolder := fact.HolderOfARN(f.HolderARN)
		return isHolder && holder == f.Holder && f.Auth == nil
	default:
		return false
	}
}

// isCallersOwn reports whether a fact is a call of a service account or a user, with its client. Only a service
// account's refusal can do without that.
func isCallersOwn(f *fact.Fact) bool {
	principal, isPrincipal := fact.HolderOfARN(f.HolderARN)
	isAccount := f.Holder.Kind() == fact.ServiceAccount
	isCaller := isAccount || f.Holder.Kind() == fact.KubeUser || isPrincipal && principal == f.Holder
	return isCaller && f.Call != nil && (f.Client != nil || isAccount && f.IsDenial())
}
