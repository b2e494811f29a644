package history

import (
	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// A secret's ARN ends in a hyphen and six random characters, which a caller may leave out. So an ARN that ends in
// db-master names either the secret db or the secret db-master, and where the record has no response to say which, its
// fact is filed under db. It is db-master's if any other call shows that there is such a secret.

// secretFacts takes a secret's facts, and trades those that were filed under the wrong one of two such names.
func (x *Index) secretFacts(filed []*fact.Fact) []*fact.Fact {
	var own []*fact.Fact
	for _, f := range filed {
		if f.HolderID == "" || len(x.Source.History(withSuffixAsName(f).Subject())) == 0 {
			own = append(own, f)
		}
	}
	secret := filed[0].Resource()
	suffix := service.SecretSuffix(secret.ARN())
	if suffix == "" {
		return own
	}
	shorter, _ := fact.ResourceOfARN(secret.ARN())
	for _, f := range x.Source.History(shorter.Subject()) {
		if f.HolderID == suffix {
			own = append(own, withSuffixAsName(f))
		}
	}
	return fact.Merge(own)
}

// withSuffixAsName is the other reading of a call on a secret.
func withSuffixAsName(f *fact.Fact) *fact.Fact {
	renamed := *f
	renamed.Holder, renamed.HolderARN, renamed.HolderID = f.Holder+fact.Holder(f.HolderID), f.HolderARN+f.HolderID, ""
	return &renamed
}
