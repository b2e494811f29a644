package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"holdfast/infra/bootstraps"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

const baseline = "baseline"

func encode[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}

func queued[T any](body T) []byte {
	message := events.SQSMessage{MessageId: "1", EventSource: "aws:sqs", Body: string(encode(body))}
	return encode(events.SQSEvent{Records: []events.SQSMessage{message}})
}

// firstEvents gives each function the least of its real work: one event, one task or one log line.
func firstEvents(now time.Time) (map[string][]byte, error) {
	samples, err := emulator.ReadEvents(filepath.Join(moto.Root(), "events"))
	if err != nil {
		return nil, err
	}
	isAttach := func(e emulator.Event) bool { return bytes.Contains(e.Envelope.Detail, []byte("AttachRolePolicy")) }
	isLine := func(e emulator.Event) bool { return e.Line != "" }
	attach := samples[slices.IndexFunc(samples, isAttach)]
	line := samples[slices.IndexFunc(samples, isLine)]
	logs, err := emulator.LogsEvent(line.Log, kubeaudit.LogEvent{Message: line.Line})
	if err != nil {
		return nil, err
	}
	job := func(task store.Task) []byte {
		task.Account = moto.Account
		return queued(store.Job{Account: moto.Account, Queued: now, Tasks: []store.Task{task}})
	}
	return map[string][]byte{
		baseline:    []byte("{}"),
		"dispatch":  []byte("{}"),
		"snapshot":  []byte("{}"),
		"ingest":    queued(attach.Envelope),
		"slack":     queued("an alert"),
		"pagerduty": queued("an alert"),
		"evaluate":  job(store.Task{Kind: store.Evaluate, Subject: fact.HolderSubject(moto.Account, "role/web")}),
		"restore":   job(store.Task{Kind: store.Restore, Finding: "gone"}),
		"search":    job(store.Task{Kind: store.Search, Subject: fact.HolderSubject(moto.Account, "role/web")}),
		"relay":     logs,
	}, nil
}

// measureStarts takes the functions in turn, and gives each one's median. They talk to a server that answers at once,
// since the emulator would take longer than they do.
func measureStarts(ctx context.Context, a *emulator.Assembly, runs int) (map[string]time.Duration, error) {
	instant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"Attributes":{"lock":{"N":"1"}}}`)
	}))
	defer instant.Close()
	now := time.Now()
	payloads, err := firstEvents(now)
	if err != nil {
		return nil, err
	}
	baselineDir := filepath.Join(moto.Root(), ".cache", "bench")
	err = bootstraps.Build(ctx, moto.Root(), baselineDir, runtime.GOOS, runtime.GOARCH, "./tools/bench-lambda/baseline")
	if err != nil {
		return nil, err
	}
	times := map[string][]time.Duration{}
	for range runs {
		for _, name := range slices.Sorted(maps.Keys(payloads)) {
			program := filepath.Join(emulator.Binaries(), name)
			if name == baseline {
				program = filepath.Join(baselineDir, name)
			}
			root := filepath.Join(a.Dir, "functions", name)
			first := emulator.Invocation{Payload: payloads[name], Now: now, Timeout: time.Minute}
			elapsed, err := startOnce(ctx, program, environmentFor(instant.URL, root), first)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			times[name] = append(times[name], elapsed)
		}
	}
	medians := map[string]time.Duration{}
	for name, all := range times {
		medians[name] = slices.Sorted(slices.Values(all))[len(all)/2]
	}
	return medians, nil
}

// environmentFor is enough for any of the functions to start.
func environmentFor(endpoint, root string) []string {
	return append(moto.Env(endpoint),
		"GOGC="+env.GCPercent,
		"LAMBDA_TASK_ROOT="+root,
		env.Table+"=t",
		env.Account+"="+moto.Account,
		env.Bus+"=arn:aws:events:us-east-1:123456789012:event-bus/b",
		env.SnapshotQueue+"=q",
		env.SlackQueue+"=q", env.PagerDutyQueue+"=q")
}

func startOnce(
	ctx context.Context, program string, environment []string, in emulator.Invocation,
) (time.Duration, error) {
	var log bytes.Buffer
	began := time.Now()
	p, err := emulator.StartProcess(ctx, program, environment, &log)
	if err != nil {
		return 0, err
	}
	_, err = p.Invoke(in)
	elapsed := time.Since(began)
	p.Stop()
	if bytes.Contains(log.Bytes(), []byte(`"ERROR"`)) {
		_, _ = log.WriteTo(os.Stderr)
		return 0, errors.New("it failed, so its time means nothing")
	}
	return elapsed, err
}
