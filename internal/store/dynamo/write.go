package dynamo

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"holdfast/internal/store"
)

// attempts is how often a write is sent. The SDK does not retry a transaction that was cancelled by throttling or by
// another transaction.
const attempts = 5

// Write implements store.Table.
func (t *Table) Write(ctx context.Context, writes []store.Write) error {
	actions := make([]types.TransactWriteItem, len(writes))
	for i, w := range writes {
		action, err := t.action(w)
		if err != nil {
			return err
		}
		actions[i] = action
	}
	for attempt := 1; ; attempt++ {
		err := t.send(ctx, actions)
		conflict, transient := classify(err)
		if conflict {
			return store.ErrConflict
		}
		if !transient || attempt == attempts {
			return t.explain(err)
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(rand.N(25 * time.Millisecond << attempt)):
		}
	}
}

// action spells a write out as a put, a delete or a check.
func (t *Table) action(w store.Write) (types.TransactWriteItem, error) {
	expression, names, values := conditionOf(w.If)
	switch {
	case w.Item != nil:
		item, err := fromJSON(w.Item)
		return types.TransactWriteItem{Put: &types.Put{
			TableName: t.name, Item: item,
			ConditionExpression: expression, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
		}}, err
	case w.Delete:
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName: t.name, Key: keyOf(w.Key),
			ConditionExpression: expression, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
		}}, nil
	default:
		return types.TransactWriteItem{ConditionCheck: &types.ConditionCheck{
			TableName: t.name, Key: keyOf(w.Key),
			ConditionExpression: expression, ExpressionAttributeNames: names, ExpressionAttributeValues: values,
		}}, nil
	}
}

// send makes one request. A single write is not sent as a transaction, which would cost twice as much.
func (t *Table) send(ctx context.Context, actions []types.TransactWriteItem) error {
	var err error
	single, put, del := len(actions) == 1, actions[0].Put, actions[0].Delete
	switch {
	case single && put != nil:
		_, err = t.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: t.name, Item: put.Item, ConditionExpression: put.ConditionExpression,
			ExpressionAttributeNames: put.ExpressionAttributeNames, ExpressionAttributeValues: put.ExpressionAttributeValues,
		})
	case single && del != nil:
		_, err = t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: t.name, Key: del.Key, ConditionExpression: del.ConditionExpression,
			ExpressionAttributeNames: del.ExpressionAttributeNames, ExpressionAttributeValues: del.ExpressionAttributeValues,
		})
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
		terms = append(terms, "#v = :v")
		names, values = map[string]string{"#v": store.VersionAttribute}, attributes{":v": number(c.Version)}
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
