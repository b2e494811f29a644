// Package dynamo is a store.Table in DynamoDB. Each JSON field is an attribute, so that items read well in the console.
package dynamo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"holdfast/internal/store"
)

type attributes = map[string]types.AttributeValue

// Table is one DynamoDB table.
type Table struct {
	client *dynamodb.Client
	name   *string
}

// New returns the table of a name.
func New(cfg aws.Config, name string) *Table { return &Table{dynamodb.NewFromConfig(cfg), &name} }

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func keyOf(k store.Key) attributes { return attributes{"pk": text(k.PK), "sk": text(k.SK)} }

func fromJSON(item []byte) (attributes, error) {
	var fields map[string]any
	if err := json.Unmarshal(item, &fields); err != nil {
		return nil, err
	}
	return attributevalue.MarshalMap(fields)
}

func toJSON(item attributes) ([]byte, error) {
	var fields map[string]any
	if err := attributevalue.UnmarshalMap(item, &fields); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// Get implements store.Table.
func (t *Table) Get(ctx context.Context, key store.Key) ([]byte, error) {
	out, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: t.name, Key: keyOf(key), ConsistentRead: new(true)})
	if err != nil || len(out.Item) == 0 {
		return nil, t.explain(err)
	}
	return toJSON(out.Item)
}

// Query implements store.Table.
func (t *Table) Query(ctx context.Context, q store.Query) ([][]byte, store.Cursor, error) {
	in := &dynamodb.QueryInput{
		TableName: t.name, ScanIndexForward: new(!q.Backward), ConsistentRead: new(q.Index == ""),
		ExpressionAttributeNames: map[string]string{"#pk": "pk"}, ExpressionAttributeValues: attributes{":pk": text(q.PK)},
	}
	condition := "#pk = :pk"
	switch {
	case q.From != "" && q.To != "":
		condition += " AND sk BETWEEN :low AND :high"
	case q.From != "":
		condition += " AND sk >= :low"
	case q.To != "":
		condition += " AND sk <= :high"
	}
	for name, bound := range map[string]string{":low": q.From, ":high": q.To} {
		if bound != "" {
			in.ExpressionAttributeValues[name] = text(bound)
		}
	}
	if in.KeyConditionExpression = &condition; q.Index != "" {
		in.IndexName, in.ExpressionAttributeNames["#pk"] = &q.Index, store.StatusAttribute
	}
	if q.Limit > 0 {
		in.Limit = new(int32(q.Limit))
	}
	if q.After != nil {
		in.ExclusiveStartKey, _ = attributevalue.MarshalMap(q.After) // strings cannot fail
	}
	out, err := t.client.Query(ctx, in)
	if err != nil {
		return nil, nil, t.explain(err)
	}
	page := make([][]byte, len(out.Items))
	for i, item := range out.Items {
		if page[i], err = toJSON(item); err != nil {
			return nil, nil, err
		}
	}
	var cursor store.Cursor
	if len(out.LastEvaluatedKey) > 0 {
		err = attributevalue.UnmarshalMap(out.LastEvaluatedKey, &cursor)
	}
	return page, cursor, err
}

// Write implements store.Table. A single write is not sent as a transaction, which would cost twice as much.
func (t *Table) Write(ctx context.Context, writes []store.Write) error {
	actions := make([]types.TransactWriteItem, len(writes))
	for i, w := range writes {
		expression, names, values := conditionOf(w.If)
		switch {
		case w.Item != nil:
			item, err := fromJSON(w.Item)
			if err != nil {
				return err
			}
			actions[i].Put = &types.Put{TableName: t.name, Item: item, ConditionExpression: expression, ExpressionAttributeNames: names, ExpressionAttributeValues: values}
		case w.Delete:
			actions[i].Delete = &types.Delete{TableName: t.name, Key: keyOf(w.Key), ConditionExpression: expression, ExpressionAttributeNames: names, ExpressionAttributeValues: values}
		default:
			actions[i].ConditionCheck = &types.ConditionCheck{TableName: t.name, Key: keyOf(w.Key), ConditionExpression: expression, ExpressionAttributeNames: names, ExpressionAttributeValues: values}
		}
	}
	// The SDK does not retry a transaction that was cancelled by throttling or by another transaction.
	for attempt := 0; ; attempt++ {
		err := t.send(ctx, actions)
		conflict, transient := classify(err)
		if conflict {
			return store.ErrConflict
		}
		if !transient || attempt == 4 {
			return t.explain(err)
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(rand.N(50 * time.Millisecond << attempt)):
		}
	}
}

func (t *Table) send(ctx context.Context, actions []types.TransactWriteItem) (err error) {
	switch p, d := actions[0].Put, actions[0].Delete; {
	case len(actions) == 1 && p != nil:
		_, err = t.client.PutItem(ctx, &dynamodb.PutItemInput{TableName: t.name, Item: p.Item,
			ConditionExpression: p.ConditionExpression, ExpressionAttributeNames: p.ExpressionAttributeNames, ExpressionAttributeValues: p.ExpressionAttributeValues})
	case len(actions) == 1 && d != nil:
		_, err = t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: t.name, Key: d.Key,
			ConditionExpression: d.ConditionExpression, ExpressionAttributeNames: d.ExpressionAttributeNames, ExpressionAttributeValues: d.ExpressionAttributeValues})
	default:
		_, err = t.client.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: actions})
	}
	return err
}

func conditionOf(c store.Condition) (expression *string, names map[string]string, values attributes) {
	var terms []string
	if c.Absent {
		terms = append(terms, "attribute_not_exists(pk)")
	}
	if c.Version != 0 {
		terms, names, values = append(terms, "#v = :v"), map[string]string{"#v": store.VersionAttribute}, attributes{":v": number(c.Version)}
	}
	if len(terms) > 0 {
		expression = new(strings.Join(terms, " OR "))
	}
	return expression, names, values
}

// classify is the one place that reads DynamoDB's error codes.
func classify(err error) (conflict, transient bool) {
	_, conflict = errors.AsType[*types.ConditionalCheckFailedException](err)
	_, transient = errors.AsType[*types.TransactionConflictException](err)
	if cancelled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		for _, reason := range cancelled.CancellationReasons {
			switch aws.ToString(reason.Code) {
			case "ConditionalCheckFailed":
				conflict = true
			case "TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded":
				transient = true
			}
		}
	}
	return conflict, transient
}

func (t *Table) explain(err error) error {
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return fmt.Errorf("there is no table %s in %s for these credentials: %w", *t.name, t.client.Options().Region, err)
	}
	return err
}

// Increment implements store.Table.
func (t *Table) Increment(ctx context.Context, key store.Key) (int64, error) {
	out, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName: t.name, Key: keyOf(key), UpdateExpression: new("SET #f = :f ADD #v :one"), ReturnValues: types.ReturnValueUpdatedNew,
		ExpressionAttributeNames:  map[string]string{"#v": store.VersionAttribute, "#f": "format"},
		ExpressionAttributeValues: attributes{":one": number(1), ":f": number(store.Format)},
	})
	if err != nil {
		return 0, t.explain(err)
	}
	var version int64
	err = attributevalue.Unmarshal(out.Attributes[store.VersionAttribute], &version)
	return version, err
}
