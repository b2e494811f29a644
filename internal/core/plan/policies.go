package plan

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
)

// DefaultPolicy is what deleting the policy of a topic or a key leaves: its own account's access, and no other. It is
// empty for any other kind of holder.
func DefaultPolicy(kind *service.Kind, partition, account string) string {
	if kind.OwnerActions == "" {
		return ""
	}
	owner := policy.Allow([]string{kind.OwnerActions}, []string{"*"})
	root := fact.ARN{Partition: cmp.Or(partition, "aws"), Service: "iam", Account: account, Resource: "root"}
	owner.Principal = policy.Principal{"AWS": {root.String()}}
	return owner.Text()
}

// StatementsUnder is the scope of a resource that writes a whole policy over the statements that were added one by one.
// Its write spares those whose ids the text has, and its delete spares none.
func StatementsUnder(whole Edge, argument string, isAfter bool) Scope {
	alias := whole.Grant.Alias()
	scope := Scope{
		Holder: whole.Holder, Type: fact.Statement, Alias: alias, Argument: argument, Live: true, OnDelete: !isAfter,
	}
	if !isAfter {
		return scope
	}
	text := policy.Read(whole.Text)
	scope.Open = text == nil
	if text != nil {
		for _, statement := range text.Statements {
			scope.Spared = append(scope.Spared, fact.Statement.Grant(statement.Sid).OfAlias(alias))
		}
	}
	return scope
}
