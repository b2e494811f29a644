package compat

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/checkpoint"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/evaluate"
	"holdfast/internal/pipeline/telemetry"
	"holdfast/internal/store"
	"holdfast/internal/store/memory"
)

const (
	account             = "123456789012"
	web     fact.Holder = "role/web"
	large   fact.Holder = "role/large"
	orders  fact.Grant  = "arn:aws:iam::123456789012:policy/orders"
	allow               = `{"Version":"2012-10-17",` +
		`"Statement":[{"Effect":"Allow","Action":"sqs:SendMessage","Resource":"*"}]}`
	route = "holdfast/slack #alerts"
)

var (
	start   = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	dumped  = start.Add(3 * time.Hour)
	owner   = fact.Actor{Principal: "arn:aws:iam::123456789012:role/ci", Session: "run-1", Tool: fact.Terraform}
	remover = fact.Actor{
		Principal: "arn:aws:iam::123456789012:role/ci",
		Session:   "run-2",
		Tool:      fact.Pulumi,
		Stack:     "data",
	}
	prod = fact.Cluster{Region: "us-east-1", Name: "prod"}
)

func at(minutes int, id, event string, by fact.Actor, f fact.Fact) *fact.Fact {
	f.ID, f.Event, f.Actor, f.Account, f.Origin = id, event, by, account, fact.OriginEvent
	f.Time = start.Add(time.Duration(minutes) * time.Minute)
	f.Arrived = f.Time.Add(5 * time.Second)
	return &f
}

// incident is one stack taking a policy off another's role, which is then denied.
func incident() []*fact.Fact {
	workload := fact.Actor{Principal: "arn:aws:iam::123456789012:role/web", Session: "pod", Tool: fact.SDK}
	return []*fact.Fact{
		at(0, "policy", "CreatePolicy", owner,
			fact.Fact{Op: fact.OpVersion, Grant: orders, Version: "v1", Default: true, Document: allow}),
		at(1, "create", "CreateRole", owner,
			fact.Fact{Op: fact.OpCreate, Holder: web, HolderID: "AROAWEB", Tags: map[string]string{"stack": "web"}}),
		at(2, "attach", "AttachRolePolicy", owner, fact.Fact{Op: fact.OpGrant, Holder: web, Grant: orders}),
		at(120, "list", "ListEntitiesForPolicy", remover, fact.Fact{Op: fact.OpList, Grant: orders}),
		at(121, "detach", "DetachRolePolicy", remover, fact.Fact{Op: fact.OpRemove, Holder: web, Grant: orders}),
		at(125, "denied", "SendMessage", workload, fact.Fact{Op: fact.OpDeny, Holder: web, Denial: &fact.Denial{
			Action: "sqs:SendMessage", Resource: "arn:aws:sqs:us-east-1:123456789012:orders", Reason: fact.ReasonIdentity,
		}}),
	}
}

// installation is a table, and an evaluator whose alerts it keeps.
type installation struct {
	*store.Store
	table    memory.Table
	settings settings.Settings
	alerts   []finding.Finding
}

func install() *installation {
	in := &installation{settings: settings.Default()}
	in.settings.Restore.Mode = settings.RestoreDryRun
	in.Store = store.New(&in.table, &in.settings)
	return in
}

func (in *installation) Publish(_ context.Context, alert *finding.Finding) error {
	in.alerts = append(in.alerts, *alert)
	return nil
}

func (*installation) StackOf(context.Context, string, string) (string, error) { return "", nil }

func (in *installation) add(t *testing.T, facts ...*fact.Fact) {
	t.Helper()
	for _, f := range facts {
		var err error
		if f.IsDenial() {
			_, err = in.AddDenials(t.Context(), []*fact.Fact{f})
		} else {
			_, err = in.AddFact(t.Context(), f)
		}
		must(t, err)
	}
}

// evaluate does the evaluator's share of what is due.
func (in *installation) evaluate(t *testing.T, now time.Time) {
	t.Helper()
	tasks, err := in.Due(t.Context(), now, 100)
	must(t, err)
	job := store.Job{Account: account, Queued: now}
	for _, m := range tasks {
		if m.Kind == store.Evaluate || m.Kind == store.Alert {
			job.Tasks = append(job.Tasks, m)
		}
	}
	e := evaluate.Evaluator{
		Clock:     time.Now,
		Store:     in.Store,
		Publisher: in,
		Stacks:    in,
		Settings:  &in.settings,
		Meter:     telemetry.New(io.Discard, "test"),
	}
	must(t, e.Handle(t.Context(), now, job))
}

// bulk is text that compresses so badly that a state which holds it needs a second chunk.
func bulk() string {
	var text strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&text, "%x", sha256.Sum256(fmt.Append(nil, i)))
	}
	return text.String()
}

// newDump writes every type of item, and leaves a task of every kind undone.
func newDump(t *testing.T) []byte {
	t.Helper()
	in, ctx := install(), t.Context()
	in.add(t, incident()...)
	auth := at(
		3,
		"auth",
		"create configmaps",
		fact.Actor{Principal: "eks:node-manager"},
		fact.Fact{Op: fact.OpAuthWrite, Cluster: prod, Auth: &fact.AuthMap{
			Created:  true,
			Mappings: []fact.Mapping{{ARN: "arn:aws:iam::123456789012:role/node", Groups: []string{"system:nodes"}}},
		}},
	)
	role := at(
		4,
		"rbac",
		"create clusterroles",
		fact.Actor{Principal: "kim"},
		fact.Fact{Op: fact.OpRBAC, Cluster: prod, Grant: "clusterrole/view", RBAC: &fact.RBAC{
			Resource: "clusterroles",
			Name:     "view",
			Created:  true,
			Rules:    []fact.Rule{{Verbs: []string{"list"}, Resources: []string{"pods"}}},
		}},
	)
	auth.Origin, role.Origin = fact.OriginRelay, fact.OriginRelay
	in.add(t, auth, role)
	must(t, in.Heartbeat(ctx, account, dumped))
	addSnapshots(t, in)
	in.evaluate(t, dumped)

	id := in.alerts[0].ID
	commit, err := in.Begin(ctx, account, dumped)
	must(t, err)
	big := at(5, "big", "PutRolePolicy", owner,
		fact.Fact{Op: fact.OpGrant, Holder: large, Grant: fact.Inline("big"), Document: bulk()})
	chunked := checkpoint.Checkpoint{Written: dumped, Facts: []*fact.Fact{big}, Wake: dumped.Add(time.Minute)}
	commit.Checkpoint(&store.Partition{Subject: big.Subject()}, &checkpoint.Outcome{Checkpoint: chunked})
	must(t, commit.Apply(ctx))
	must(t, in.Schedule(ctx, store.Task{Kind: store.Alert, Due: dumped, Account: account, Finding: id, Revision: 1}))
	again := *incident()[5]
	again.ID, again.Time, again.Arrived = "denied-again", dumped, dumped
	in.add(t, &again,
		at(180, "tag", "TagRole", owner, fact.Fact{Op: fact.OpTag, Holder: web, Tags: map[string]string{"team": "shop"}}))

	refusal := finding.Restore{
		Time:    dumped,
		Holder:  web,
		Grant:   orders,
		Outcome: finding.Refused,
		Guard:   "paused",
		Reason:  "Restore is paused.",
	}
	must(t, in.SaveAttempt(ctx, account, &store.Attempt{Restore: refusal, Finding: id, Removal: "detach"},
		&store.Budget{Recent: []store.Spent{{Time: dumped, Edge: "role/web " + orders.Key()}}}))
	must(t, in.Slack().SavePost(
		ctx,
		id,
		store.Thread{Secret: "holdfast/slack", Channel: "#alerts", Revision: 1, Digested: true},
		store.Channel{Causes: map[string]store.Storm{"sweep": {Count: 4, Until: dumped}}, DigestDue: dumped},
		&store.Held{
			ID:       id,
			Kind:     finding.CrossStackDetach,
			State:    finding.Open,
			Severity: finding.High,
			Holder:   string(web),
		},
		dumped,
	))
	return append(bytes.Join(in.table.Dump(), []byte("\n")), '\n')
}

// addSnapshots records one whole snapshot, and one that has stopped halfway.
func addSnapshots(t *testing.T, in *installation) {
	t.Helper()
	seen := at(
		60,
		"snapshot-1",
		"Snapshot",
		fact.Actor{Tool: fact.UnknownTool},
		fact.Fact{Op: fact.OpObserve, Holder: web, Observed: &fact.Observation{
			ID: "AROAWEB", ARN: "arn:aws:iam::123456789012:role/web", Tags: map[string]string{"stack": "web"},
			Edges: []fact.ObservedEdge{{Grant: orders}, {Grant: fact.Trust}},
		}},
	)
	seen.Origin = fact.OriginSnapshot
	must(t, in.SaveAccounts(t.Context(), []string{account}))
	must(t, in.AddObservation(t.Context(), seen))
	must(
		t,
		in.AddVersion(t.Context(), seen, store.Sighting{},
			store.Sighting{Subject: seen.Subject(), Holder: web, Sum: "abc", Taken: seen.Arrived}),
	)
	progress := store.Progress{Enrolled: start, Previous: seen.Time, Finished: seen.Arrived}
	must(t, in.SaveProgress(t.Context(), account, progress))
	progress.Partial = &store.Partial{
		Started: dumped,
		Marker:  "page-2",
		Seen:    map[string]bool{seen.Subject().String(): true},
	}
	must(t, in.SaveProgress(t.Context(), account, progress))
}
