// Package telemetry writes structured logs, and metrics in CloudWatch's embedded format, which cost no API call.
package telemetry

import (
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// Namespace is where the metrics appear, and Dimension tells installations apart by their name.
const (
	Namespace = "Holdfast"
	Dimension = "Installation"
)

// Metric is a metric's name.
type Metric string

// The metrics.
const (
	Events         Metric = "Events"          // new facts stored
	Lag            Metric = "LagSeconds"      // from an event to its arrival
	Rejects        Metric = "Rejects"         // messages sent to the dead-letter queue unread
	Findings       Metric = "Findings"        // alerts published
	Restores       Metric = "Restores"        // policies attached
	Refusals       Metric = "RestoreRefusals" // restores refused or failed
	Inferred       Metric = "UnexplainedChanges"
	Failures       Metric = "Failures"      // work that failed and will be tried again
	DueAge         Metric = "DueAgeSeconds" // how long the oldest task has been overdue
	StaleSnapshots Metric = "StaleSnapshots"
	SilentAccounts Metric = "SilentAccounts"
	NewlyFailing   Metric = "NewlyFailingAccounts" // accounts that went stale or silent since the last hourly round
)

// Meter is a logger that also gathers metrics until they are flushed. It is safe for concurrent use.
type Meter struct {
	*slog.Logger
	name   string
	mu     sync.Mutex
	values map[Metric]float64
}

// New returns a meter that writes JSON lines.
func New(w io.Writer, installation string) *Meter {
	return &Meter{Logger: slog.New(slog.NewJSONHandler(w, nil)), name: installation, values: map[Metric]float64{}}
}

// Add counts.
func (m *Meter) Add(metric Metric, n int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[metric] += float64(n)
}

// Longest keeps the longest of some durations, in seconds.
func (m *Meter) Longest(metric Metric, d time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.values[metric] = max(m.values[metric], d.Seconds())
}

// Failure logs and counts work that failed.
func (m *Meter) Failure(what string, err error, attrs ...slog.Attr) {
	m.Add(Failures, 1)
	slog.New(m.Handler().WithAttrs(attrs)).Error(what, "error", err.Error())
}

// Flush writes what has been gathered as one log line, and returns it.
func (m *Meter) Flush(now time.Time) map[Metric]float64 {
	m.mu.Lock()
	values := m.values
	m.values = map[Metric]float64{}
	m.mu.Unlock()
	if len(values) == 0 {
		return values
	}
	type definition struct{ Name Metric }
	type directive struct {
		Namespace  string
		Dimensions [][]string
		Metrics    []definition
	}
	d := directive{Namespace: Namespace, Dimensions: [][]string{{Dimension}}}
	attrs := []slog.Attr{slog.String(Dimension, m.name)}
	for _, metric := range slices.Sorted(maps.Keys(values)) {
		d.Metrics = append(d.Metrics, definition{metric})
		attrs = append(attrs, slog.Float64(string(metric), values[metric]))
	}
	metadata := slog.Group("_aws", slog.Int64("Timestamp", now.UnixMilli()), slog.Any("CloudWatchMetrics", []directive{d}))
	attrs = append(attrs, metadata)
	slog.New(m.Handler().WithAttrs(attrs)).Info("metrics")
	return values
}
