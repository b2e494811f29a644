package cloudtrail

import (
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// change reads an understood call. It gives no fact for one that changed nothing that Holdfast follows.
func (r *Record) change(e event) (*fact.Fact, error) {
	if r.ErrorCode != "" {
		return r.rejection(e), nil
	}
	c := r.call()
	f := c.read(e)
	if c.err != nil || c.isIrrelevant {
		return nil, c.err
	}
	return f, nil
}

// rejection reads a failed call, which is never a change. A failed grant that names its edge is a rejected write, and
// so is a failed creation of a principal or a managed policy. Any other failure is nothing, and failed calls often have
// no parameters.
func (r *Record) rejection(e event) *fact.Fact {
	creates := r.EventSource == SourceIAM && (e.op == fact.OpCreate || r.EventName == "CreatePolicy")
	if e.op != fact.OpGrant && !creates {
		return nil
	}
	c := r.call()
	wanted := c.read(e)
	grants := wanted.Op == fact.OpGrant && wanted.Holder != ""
	if c.err != nil || c.isIrrelevant || !grants && !creates {
		return nil
	}
	reason := strings.TrimSuffix(r.ErrorCode+": "+finding.Clip(r.ErrorMessage, 300), ": ")
	return &fact.Fact{
		Op: fact.OpReject, Error: reason,
		Holder: wanted.Holder, HolderARN: wanted.HolderARN, Cluster: wanted.Cluster, Grant: wanted.Grant,
	}
}

// read makes the fact that a row of the table describes.
func (c *call) read(e event) *fact.Fact {
	f := &fact.Fact{Op: e.op}
	if e.holder.kind != "" {
		f.Holder = fact.NewHolder(e.holder.kind, c.required(e.holder.name))
	}
	if e.edge.edgeType != nil {
		c.readEdge(e.edge, f)
	}
	if e.more != nil {
		e.more(c, f)
	}
	return f
}

func (c *call) readEdge(edge edgeParameters, f *fact.Fact) {
	name := ""
	if edge.name != "" {
		name = c.required(edge.name)
	}
	f.Grant = edge.edgeType.Grant(name)
	if f.Grant.Type() != edge.edgeType { // such as a policy's name where its ARN belongs
		c.failMissing(edge.name)
	}
	switch edge.edgeType.Holds {
	case fact.HoldsText:
		f.Document = c.document(edge.content)
	case fact.HoldsPolicyARN:
		f.Policy = optional[string](c, edge.content)
	default:
	}
}
