package store_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/reconcile"
	"holdfast/internal/core/settings"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
	"holdfast/internal/store/memory"
	"holdfast/test/emulator/moto"
)

// TestContract runs one suite on both tables. With -short, which needs only Go, it leaves DynamoDB out.
func TestContract(t *testing.T) {
	tables := map[string]func(*testing.T) store.Table{
		"memory": func(*testing.T) store.Table { return &memory.Table{} },
	}
	if !testing.Short() {
		server := got(moto.Start(t.Context()))
		defer server.Stop()
		tables["dynamo"] = func(t *testing.T) store.Table { return newDynamo(t, server.URL) }
	}
	for kind, open := range tables {
		for name, test := range map[string]func(*testing.T, store.Table, *store.Store){
			"a fact is stored once, with its first arrival": contractFacts,
			"a partition is read across pages":              contractPartition,
			"a flood is sampled as scan samples it":         contractDenials,
			"an overtaken commit writes nothing":            contractFence,
			"large findings and states come back whole":     contractChunks,
			"a transaction is all or nothing":               contractTransaction,
			"a backlog does not hide another lane":          contractLanes,
			"a fact finds the readers of its time":          contractReaders,
			"a partial snapshot is never read":              contractSnapshots,
		} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				table := open(t)
				test(t, table, store.New(table, new(settings.Default())))
			})
		}
	}
}

func got[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newDynamo(t *testing.T, url string) store.Table {
	name := fmt.Sprint("contract-", rand.Int64())
	schema := func(hash, sort string) []types.KeySchemaElement {
		return []types.KeySchemaElement{{AttributeName: &hash, KeyType: "HASH"}, {AttributeName: &sort, KeyType: "RANGE"}}
	}
	in := &dynamodb.CreateTableInput{
		TableName:   &name,
		BillingMode: "PAY_PER_REQUEST",
		KeySchema:   schema("pk", "sk"),
		GlobalSecondaryIndexes: []types.GlobalSecondaryIndex{
			{
				IndexName:  new(store.StatusIndex),
				KeySchema:  schema(store.StatusAttribute, store.SeenAttribute),
				Projection: &types.Projection{ProjectionType: "ALL"},
			},
		},
	}
	for _, attribute := range []string{"pk", "sk", store.StatusAttribute, store.SeenAttribute} {
		in.AttributeDefinitions = append(in.AttributeDefinitions,
			types.AttributeDefinition{AttributeName: &attribute, AttributeType: "S"})
	}
	got(dynamodb.NewFromConfig(moto.Config(url)).CreateTable(t.Context(), in))
	return dynamo.New(moto.Config(url), name)
}

var (
	contractStart = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	contractRole  = fact.HolderSubject(moto.Account, "role/Web")
)

func contractFact(second int) *fact.Fact {
	at := contractStart.Add(time.Duration(second) * time.Second)
	return &fact.Fact{
		ID:      fmt.Sprint("event-", second),
		Time:    at,
		Arrived: at,
		Account: moto.Account,
		Event:   "AttachRolePolicy",
		Op:      fact.OpGrant,
		Holder:  "role/Web",
		Grant:   "arn:aws:iam::aws:policy/ReadOnlyAccess",
		Actor:   fact.Actor{Principal: "arn:aws:iam::123456789012:role/CI", Tool: fact.Terraform},
		Tags:    map[string]string{"empty": "", "naïve": "<é>"},
	}
}

func same[T any](t *testing.T, what string, want, have T) {
	t.Helper()
	if diff := cmp.Diff(want, have); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

func contractFacts(t *testing.T, _ store.Table, s *store.Store) {
	ctx, first, repeat := t.Context(), contractFact(0), contractFact(0)
	repeat.Arrived = repeat.Arrived.Add(time.Hour)
	same(t, "new, then not", []bool{true, false}, []bool{got(s.AddFact(ctx, first)), got(s.AddFact(ctx, repeat))})
	want := []*fact.Fact{first}
	same(t, "holder", want, got(s.Partition(ctx, contractRole, false)).Facts)
	same(t, "policy", want, got(s.PolicyHistory(ctx, moto.Account, first.Grant)))
	same(t, "actor", want, got(s.Activity(ctx, moto.Account, first.Actor, first.Time, first.Time)))
	same(t, "actor, later", 0,
		len(got(s.Activity(ctx, moto.Account, first.Actor, first.Time.Add(time.Second), repeat.Arrived))))
	same(t, "due before it has settled", 0, len(got(s.Due(ctx, first.Arrived.Add(59*time.Second), 10))))
	tasks := got(s.Due(ctx, repeat.Arrived.Add(time.Hour), 10))
	if len(tasks) != 1 || s.Done(ctx, tasks[0]) != nil || len(got(s.Due(ctx, repeat.Arrived, 10))) > 0 {
		t.Errorf("want one task that can be cleared, got %+v", tasks)
	}
}

func contractPartition(t *testing.T, _ store.Table, s *store.Store) {
	ctx := t.Context()
	var all []*fact.Fact
	for second := range 70 {
		all = append(all, contractFact(second))
		got(s.AddFact(ctx, all[second]))
	}
	partition := got(s.Partition(ctx, contractRole, false))
	same(t, "with no state", all, partition.Facts)
	commit := got(s.Begin(ctx, moto.Account, contractStart))
	folded := checkpoint.Checkpoint{Folded: all[10].Time.Add(time.Millisecond), Facts: all[:1]}
	commit.Checkpoint(partition, &checkpoint.Outcome{Checkpoint: folded})
	same(t, "commit", nil, commit.Apply(ctx))
	same(t, "folded", append(all[:1:1], all[11:]...), got(s.Partition(ctx, contractRole, false)).Facts)
	same(t, "whole", all, got(s.Partition(ctx, contractRole, true)).Facts)
}

func contractDenials(t *testing.T, _ store.Table, s *store.Store) {
	var denials []*fact.Fact
	counts := map[string]int{"s3:Get": 3, "s3:GetObject": 100, "s3:GetObjectAcl": 41, "sqs:SendMessage": 40}
	for action, count := range counts {
		for range count {
			f := contractFact(len(denials))
			f.Op, f.Grant, f.Denial = fact.OpDeny, "", &fact.Denial{Action: action}
			denials = append(denials, f)
		}
	}
	same(t, "new, then not", []int{len(denials), 0},
		[]int{got(s.AddDenials(t.Context(), denials)), got(s.AddDenials(t.Context(), denials[:5]))})
	same(t, "sample", fact.NewSet(denials...).Denials(contractRole), got(s.Denials(t.Context(), contractRole)).Ends())
	of := func(f *fact.Fact) bool { return f.Refused() != "s3:GetObject" }
	same(t, "one action's sample", slices.DeleteFunc(fact.NewSet(denials...).Denials(contractRole), of),
		got(s.Denials(t.Context(), contractRole, "s3:GetObject")).Ends())
}

func contractRecord(id string) *reconcile.Record {
	return &reconcile.Record{
		Finding: finding.Finding{
			ID:       id,
			Revision: 1,
			Status:   finding.Open,
			LastSeen: contractStart,
			Losses:   []finding.Loss{},
			Evidence: []finding.Evidence{},
		},
		Verdicts: []finding.Verdict{{Subject: contractRole, Holder: "role/Web"}},
	}
}

func contractFence(t *testing.T, _ store.Table, s *store.Store) {
	ctx := t.Context()
	older, newer := got(s.Begin(ctx, moto.Account, contractStart)), got(s.Begin(ctx, moto.Account, contractStart))
	older.Record(contractRecord("stale"), true)
	task := newer.Record(contractRecord("fresh"), true)
	if err := older.Apply(ctx); !errors.Is(err, store.ErrConflict) {
		t.Errorf("the older commit gave %v", err)
	}
	same(t, "the newer commit", nil, newer.Apply(ctx))
	same(t, "the older commit's record", nil, got(s.Record(ctx, "stale")))
	same(t, "open findings", []finding.Finding{contractRecord("fresh").Finding}, got(s.Findings(ctx, finding.Open, 0)))
	same(t, "unsent alert", "fresh", got(s.Alert(ctx, task)).ID)
}

func contractChunks(t *testing.T, _ store.Table, s *store.Store) {
	var noise strings.Builder
	for random := rand.New(rand.NewPCG(1, 1)); noise.Len() < 1<<20; {
		fmt.Fprintf(&noise, "%016x", random.Uint64())
	}
	for _, text := range []string{noise.String(), "small again"} {
		record, big := contractRecord("big"), contractFact(0)
		record.Verdicts[0].Owner, big.Document = text, text
		commit := got(s.Begin(t.Context(), moto.Account, contractStart))
		commit.Record(record, false)
		outcome := &checkpoint.Outcome{Checkpoint: checkpoint.Checkpoint{Facts: []*fact.Fact{big}}}
		commit.Checkpoint(got(s.Partition(t.Context(), contractRole, false)), outcome)
		same(t, "commit", nil, commit.Apply(t.Context()))
		if got(s.Record(t.Context(), "big")).Verdicts[0].Owner != text ||
			got(s.Partition(t.Context(), contractRole, false)).Facts[0].Document != text {
			t.Errorf("%d bytes did not come back", len(text))
		}
	}
}

func contractTransaction(t *testing.T, table store.Table, _ *store.Store) {
	ctx, a, b := t.Context(), store.Key{PK: "p", SK: "a"}, store.Key{PK: "p", SK: "b"}
	same(t, "increments", []int64{1, 2}, []int64{got(table.Increment(ctx, a)), got(table.Increment(ctx, a))})
	for _, condition := range []store.Condition{{Absent: true}, {Version: 1}, {Absent: true, Version: 1}} {
		err := table.Write(ctx,
			[]store.Write{{Key: b, Item: []byte(`{"pk":"p","sk":"b"}`)}, {Key: a, Delete: true, If: condition}})
		if !errors.Is(err, store.ErrConflict) || got(table.Get(ctx, b)) != nil || got(table.Get(ctx, a)) == nil {
			t.Errorf("%+v gave %v", condition, err)
		}
	}
	same(t,
		"a condition that holds", nil,
		table.Write(ctx, []store.Write{{Key: a, Delete: true, If: store.Condition{Version: 2}}}))
	same(t, "deleted", nil, got(table.Get(ctx, a)))
}

func contractSnapshots(t *testing.T, _ store.Table, s *store.Store) {
	ctx, seen, hour := t.Context(), contractFact(0), contractStart.Add(time.Hour)
	seen.Op, seen.Grant, seen.Observed = fact.OpObserve, "", &fact.Observation{ID: "AROA1"}
	same(t, "version", nil,
		s.AddVersion(ctx, seen, store.Sighting{}, store.Sighting{Subject: contractRole, Sum: "1", Taken: contractStart}))
	same(t, "partial", nil, s.SaveProgress(ctx, moto.Account, store.Progress{Partial: &store.Partial{Marker: "next"}}))
	same(t, "its place", "next", got(s.Progress(ctx, moto.Account)).Partial.Marker)
	same(t, "while partial", nil, got(s.SnapshotBefore(ctx, contractRole, hour)))
	same(t, "whole", nil, s.SaveProgress(ctx, moto.Account, store.Progress{Previous: contractStart, Finished: hour}))
	same(t, "as it finishes", nil, got(s.SnapshotBefore(ctx, contractRole, hour)))
	same(t, "after it", seen, got(s.SnapshotBefore(ctx, contractRole, hour.Add(time.Second))))
}

func contractLanes(t *testing.T, _ store.Table, s *store.Store) {
	ctx := t.Context()
	for second := range 210 {
		due := contractStart.Add(time.Duration(second) * time.Second)
		same(t, "scheduled", nil, s.Schedule(ctx, store.Task{Kind: store.Evaluate, Due: due, Account: "a", Background: true}))
	}
	quiet := store.Task{Kind: store.Evaluate, Due: contractStart.Add(time.Hour), Account: "b", Background: true}
	early := store.Task{Kind: store.Evaluate, Due: contractStart.Add(3 * time.Hour), Account: "c"}
	same(t, "scheduled", nil, errors.Join(s.Schedule(ctx, quiet), s.Schedule(ctx, early)))

	backlogs := got(s.Backlogs(ctx, contractStart.Add(2*time.Hour)))
	var found []string
	for _, b := range backlogs {
		found = append(found, fmt.Sprint(b.Tasks[0].Account, " ", b.More))
	}
	same(t, "lanes, and whether they go on", []string{"a true", "b false"}, found)
	same(t, "the busy lane", 210, len(got(s.DueIn(ctx, backlogs[0].Lane, quiet.Due, 0))))

	first := backlogs[0].Tasks[:3]
	same(t, "done", nil, s.Done(ctx, first[1]))
	same(t, "pending", []store.Task{first[0], first[2]}, got(s.Pending(ctx, first)))
}

func contractReaders(t *testing.T, _ store.Table, s *store.Store) {
	ctx, topic := t.Context(), checkpoint.HistoryTopic(contractRole)
	past := store.Reader{Read: checkpoint.Read{Topic: topic, To: contractStart}, Run: "old"}
	always := store.Reader{Read: checkpoint.Read{Topic: topic}, Subject: fact.HolderSubject(moto.Account, "user/kim")}
	commit := got(s.Begin(ctx, moto.Account, contractStart))
	commit.AddReader(past)
	commit.AddReader(always)
	same(t, "commit", nil, commit.Apply(ctx))
	same(t, "then", []store.Reader{past, always}, got(s.Readers(ctx, topic, contractStart, time.Time{})))
	same(t, "later", []store.Reader{always}, got(s.Readers(ctx, topic, contractStart.Add(time.Second), time.Time{})))
}
