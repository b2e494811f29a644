package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"

	"holdfast/internal/store"
)

// newTable makes the table, which outlives the stack. Its construct id, name and keys must never change:
// CloudFormation would replace it.
func (a *auditor) newTable() awsdynamodb.ITable {
	if a.s.ExistingTable {
		return awsdynamodb.Table_FromTableName(a.stack, new("Table"), &a.s.Name)
	}
	text := func(name string) *awsdynamodb.Attribute {
		return &awsdynamodb.Attribute{Name: &name, Type: awsdynamodb.AttributeType_STRING}
	}
	props := &awsdynamodb.TableProps{
		TableName:           &a.s.Name,
		PartitionKey:        text("pk"),
		SortKey:             text("sk"),
		BillingMode:         awsdynamodb.BillingMode_PAY_PER_REQUEST,
		TimeToLiveAttribute: new(store.ExpiryAttribute),
		RemovalPolicy:       awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE,
		PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{
			PointInTimeRecoveryEnabled: new(true),
		},
	}
	if a.s.ProtectTable {
		props.DeletionProtection = new(true)
	}
	if a.key != nil {
		props.Encryption = awsdynamodb.TableEncryption_CUSTOMER_MANAGED
		props.EncryptionKey = a.key
	}
	table := awsdynamodb.NewTable(a.stack, new("Table"), props)
	table.AddGlobalSecondaryIndex(&awsdynamodb.GlobalSecondaryIndexProps{
		IndexName: new(store.StatusIndex), PartitionKey: text(store.StatusAttribute), SortKey: text(store.SeenAttribute),
	})
	if a.asks(existingTableParameter) {
		return a.unlessExisting(table)
	}
	return table
}

// unlessExisting makes the table only if the parameter does not say that it is there, and returns whichever is used.
// The name of a new one comes from a reference to it, so that the functions are made after it.
func (a *auditor) unlessExisting(table awsdynamodb.Table) awsdynamodb.ITable {
	isNew := a.condition("MakesTable", awscdk.Fn_ConditionNot(a.parameters[existingTableParameter].isGiven))
	onlyIf(isNew, table)
	a.acknowledge("W1001", "Each reference to the table is in an Fn::If on the table's own condition.")
	name := either(isNew, *table.TableName(), a.s.Name)
	return awsdynamodb.Table_FromTableName(a.stack, new("UsedTable"), &name)
}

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

func (a *auditor) gets(prefixes ...store.Prefix) statement {
	return a.onItems([]string{"dynamodb:GetItem"}, prefixes...)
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

// sourceAnd lists the prefixes that a store.Source reads, and then some others. The rules follow a fact to wherever
// it points, such as from a role to the sign-in behind a change, so a function that runs any of them needs them all.
func sourceAnd(others ...store.Prefix) []store.Prefix {
	return append(subjectsAnd(store.Actors, store.Denials), others...)
}
