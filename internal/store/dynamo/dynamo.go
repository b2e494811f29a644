// Package dynamo is a store.Table in DynamoDB. Each JSON field is an attribute, so that items read well in the console.
package dynamo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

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
	in := &dynamodb.GetItemInput{TableName: t.name, Key: keyOf(key), ConsistentRead: new(true)}
	out, err := t.client.GetItem(ctx, in)
	if err != nil || len(out.Item) == 0 {
		return nil, t.explain(err)
	}
	return toJSON(out.Item)
}

// queryInput spells a query out for DynamoDB.
func (t *Table) queryInput(q store.Query) *dynamodb.QueryInput {
	names, values := map[string]string{"#pk": "pk"}, attributes{":pk": text(q.PK)}
	condition := "#pk = :pk"
	switch {
	case q.From != "" && q.To != "":
		condition += " AND sk BETWEEN :low AND :high"
		values[":low"], values[":high"] = text(q.From), text(q.To)
	case q.From != "":
		condition += " AND sk >= :low"
		values[":low"] = text(q.From)
	case q.To != "":
		condition += " AND sk <= :high"
		values[":high"] = text(q.To)
	}
	in := &dynamodb.QueryInput{
		TableName:                 t.name,
		KeyConditionExpression:    &condition,
		ExpressionAttributeNames:  names,
		ExpressionAttributeValues: values,
		ScanIndexForward:          new(!q.Backward),
		ConsistentRead:            new(q.Index == ""),
	}
	if q.Index != "" {
		in.IndexName = &q.Index
		names["#pk"] = store.StatusAttribute
	}
	if q.Limit > 0 {
		in.Limit = new(int32(q.Limit))
	}
	if q.After != nil {
		in.ExclusiveStartKey, _ = attributevalue.MarshalMap(q.After) // strings cannot fail
	}
	return in
}

// Query implements store.Table.
func (t *Table) Query(ctx context.Context, q store.Query) ([][]byte, store.Cursor, error) {
	out, err := t.client.Query(ctx, t.queryInput(q))
	if err != nil {
		return nil, nil, t.explain(err)
	}
	page := make([][]byte, len(out.Items))
	for i, item := range out.Items {
		page[i], err = toJSON(item)
		if err != nil {
			return nil, nil, err
		}
	}
	var cursor store.Cursor
	if len(out.LastEvaluatedKey) > 0 {
		err = attributevalue.UnmarshalMap(out.LastEvaluatedKey, &cursor)
	}
	return page, cursor, err
}

func (t *Table) explain(err error) error {
	if _, missing := errors.AsType[*types.ResourceNotFoundException](err); missing {
		return fmt.Errorf("there is no table %s in %s for these credentials: %w",
			*t.name, t.client.Options().Region, err)
	}
	return err
}

// Increment implements store.Table.
func (t *Table) Increment(ctx context.Context, key store.Key) (int64, error) {
	out, err := t.client.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName: t.name, Key: keyOf(key), UpdateExpression: new("SET #f = :f ADD #v :one"),
		ReturnValues:              types.ReturnValueUpdatedNew,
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
