package infra_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/backfill"
	"holdfast/internal/pipeline/changes"
	"holdfast/internal/pipeline/dismiss"
	"holdfast/internal/pipeline/dispatch"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/ingest"
	"holdfast/internal/pipeline/jobs"
	"holdfast/internal/pipeline/mute"
	"holdfast/internal/pipeline/notify"
	"holdfast/internal/pipeline/restore"
	"holdfast/internal/pipeline/snapshot"
	"holdfast/internal/pipeline/summary"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

// tableRead is one request that reads, as IAM sees it.
type tableRead struct{ action, index, partition string }

// watchedTable notes every read of a table.
type watchedTable struct {
	memory.Table
	reads []tableRead
}

func (w *watchedTable) Get(ctx context.Context, key store.Key) ([]byte, error) {
	w.reads = append(w.reads, tableRead{"GetItem", "", key.PK})
	return w.Table.Get(ctx, key)
}

func (w *watchedTable) Query(ctx context.Context, q store.Query) ([][]byte, store.Cursor, error) {
	w.reads = append(w.reads, tableRead{"Query", q.Index, q.PK})
	return w.Table.Query(ctx, q)
}

func (r tableRead) need(tableARN string) emulator.Need {
	resource := tableARN
	if r.index != "" {
		resource += "/index/" + r.index
	}
	return emulator.Need{
		Action: "dynamodb:" + r.action, Resource: resource,
		Context: map[string][]string{"dynamodb:LeadingKeys": {r.partition}},
	}
}

// sampleArguments gives values to call the store's methods with, about a fact and its subject. An argument of any
// other type gets its zero value.
func sampleArguments(ctx context.Context, s *store.Store, f *fact.Fact) map[reflect.Type]any {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	f.ID, f.Account, f.Time, f.Arrived = "id", moto.Account, now, now
	must(s.AddFact(ctx, f)) // so that there is a task, and that adding the fact again has the first copy read
	backlog := must(s.Backlogs(ctx, now.Add(time.Hour)))[0]
	samples := map[reflect.Type]any{reflect.TypeFor[context.Context](): ctx}
	samples[reflect.TypeFor[error]()] = errors.New("a cause")
	for _, value := range []any{
		moto.Account, now, f, []*fact.Fact{f}, f.Subject(), backlog.Lane, backlog.Tasks, backlog.Tasks[0],
		&store.Attempt{}, store.Sighting{Subject: f.Subject(), Taken: now},
	} {
		samples[reflect.TypeOf(value)] = value
	}
	return samples
}

// factsByPrefix has a fact for each kind of subject.
func factsByPrefix() map[store.Prefix]*fact.Fact {
	prod := fact.Cluster{Region: moto.Region, Name: "prod"}
	return map[store.Prefix]*fact.Fact{
		store.Holders:   {Op: fact.OpDelete, Holder: "role/app"},
		store.Documents: {Op: fact.OpDeletePolicy, Grant: listed},
		store.Clusters:  {Op: fact.OpDeleteCluster, Cluster: prod},
		store.RBAC:      {Op: fact.OpRBAC, Cluster: prod, RBAC: &fact.RBAC{}},
		store.Resources: {Op: fact.OpDelete, Holder: "bucket/logs"},
		store.Journals:  {Op: fact.OpSignIn, KeyHash: "hash"},
	}
}

// callEveryMethod calls each method that an interface declares, on an implementation of it.
func callEveryMethod(declared reflect.Type, implementation any, samples map[reflect.Type]any) {
	for method := range declared.Methods() {
		var arguments []reflect.Value
		for parameter := range method.Type.Ins() {
			argument := reflect.Zero(parameter)
			if sample, found := samples[parameter]; found {
				argument = reflect.ValueOf(sample)
			}
			arguments = append(arguments, argument)
		}
		call := reflect.ValueOf(implementation).MethodByName(method.Name)
		if method.Type.IsVariadic() {
			arguments = arguments[:len(arguments)-1]
		}
		call.Call(arguments)
	}
}

// A use case reaches the table only through the interface that it declares. So whatever those methods can read, about
// a subject of any kind, its role must allow, whether or not some test's records lead there.
func TestEachRoleMayReadAllThatItsCodeCan(t *testing.T) {
	stack := hardened.auditStack()
	function := func(name string) *emulator.Resource { return stack.Named("IAM::Role", "holdfast-"+name+"-function") }
	operator := stack.Named("IAM::ManagedPolicy", "holdfast-operator") // a maintainer has it too
	table := &watchedTable{}
	whole := store.New(table, new(settings.Default()))
	var samples []map[reflect.Type]any
	for _, prefix := range store.Subjects() {
		f := factsByPrefix()[prefix]
		if f == nil || store.Prefix(f.Subject().Kind) != prefix {
			t.Fatalf("factsByPrefix needs a fact under %s", prefix)
		}
		samples = append(samples, sampleArguments(t.Context(), whole, f))
	}

	for _, c := range []struct {
		role           *emulator.Resource
		declared       reflect.Type
		implementation any
	}{
		{function("ingest"), reflect.TypeFor[ingest.Store](), whole},
		{function("dispatch"), reflect.TypeFor[dispatch.Store](), whole},
		{function("evaluate"), reflect.TypeFor[evaluate.Store](), whole},
		{function("evaluate"), reflect.TypeFor[summary.Store](), whole},
		{function("slack"), reflect.TypeFor[notify.Bulletins](), whole},
		{operator, reflect.TypeFor[changes.Store](), whole},
		{function("snapshot"), reflect.TypeFor[snapshot.Store](), whole},
		{function("restore"), reflect.TypeFor[restore.Store](), whole},
		{function("evaluate"), reflect.TypeFor[jobs.Store](), whole},
		{function("restore"), reflect.TypeFor[jobs.Store](), whole},
		{function("slack"), reflect.TypeFor[notify.Store](), whole.Slack()},
		{function("pagerduty"), reflect.TypeFor[notify.Store](), whole.PagerDuty()},
		{operator, reflect.TypeFor[backfill.Store](), whole},
		{operator, reflect.TypeFor[dismiss.Store](), whole},
		{operator, reflect.TypeFor[mute.Store](), whole},
	} {
		table.reads = nil
		for _, arguments := range samples {
			callEveryMethod(c.declared, c.implementation, arguments)
		}
		if len(table.reads) == 0 {
			t.Errorf("%s read nothing", c.declared)
		}
		for _, read := range table.reads {
			if !emulator.Allows(c.role.Statements(), read.need(stack.Of("DynamoDB::Table")[0].ARN)) {
				t.Errorf("%s may not %+v, which %s can", c.role.Name, read, c.declared)
			}
		}
	}
}

func TestRestoreWritesOnlyItsAttemptsAndTasks(t *testing.T) {
	stack := restoring.auditStack()
	role := stack.Named("IAM::Role", "holdfast-restore-function")
	evidence := append(store.Subjects(), store.Actors, store.Denials, store.Findings, store.Snapshots)
	for _, prefix := range evidence {
		for _, action := range []string{"PutItem", "UpdateItem", "DeleteItem", "BatchWriteItem"} {
			write := emulator.Need{
				Action: "dynamodb:" + action, Resource: stack.Of("DynamoDB::Table")[0].ARN,
				Context: map[string][]string{"dynamodb:LeadingKeys": {string(prefix) + "#" + moto.Account}},
			}
			if emulator.Allows(role.Statements(), write) {
				t.Errorf("it may %s under %s", action, prefix)
			}
		}
	}
}
