package infra

import "holdfast/internal/store"

// onItems allows some actions on the table's items under some prefixes, and on no others.
func (a *auditor) onItems(actions []string, prefixes ...store.Prefix) statement {
	var patterns []string
	for _, prefix := range prefixes {
		patterns = append(patterns, prefix.Patterns()...)
	}
	onTable := allow(*a.table.TableArn(), actions...)
	return onTable.when("ForAllValues:StringLike", "dynamodb:LeadingKeys", patterns...)
}

func (a *auditor) reads(prefixes ...store.Prefix) statement {
	return a.onItems([]string{"dynamodb:GetItem", "dynamodb:Query"}, prefixes...)
}

func (a *auditor) puts(prefixes ...store.Prefix) statement {
	return a.onItems([]string{"dynamodb:PutItem"}, prefixes...)
}

func (a *auditor) deletes(prefixes ...store.Prefix) statement {
	return a.onItems([]string{"dynamodb:DeleteItem"}, prefixes...)
}

// putsFacts allows what storing a fact writes: the fact, its copies and a task.
func (a *auditor) putsFacts() statement {
	return a.puts(subjectsAnd(store.Policies, store.Actors, store.Accounts, store.Denials, store.Due)...)
}

// takesToken allows taking a fencing token, and making a commit depend on it.
func (a *auditor) takesToken() statement {
	return a.onItems([]string{"dynamodb:UpdateItem", "dynamodb:ConditionCheckItem"}, store.Tokens)
}

// subjectsAnd lists the prefixes of the subjects' histories, and then some others.
func subjectsAnd(others ...store.Prefix) []store.Prefix {
	return append(store.Subjects(), others...)
}
