// Package pagerduty triggers and resolves alerts through PagerDuty's Events API v2.
//
// A finding's id is the deduplication key, so one incident is one alert however often an event is sent. There are no
// digests: each finding must be resolved by itself, and grouping a storm is PagerDuty's own job.
package pagerduty

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/notify"
)

const (
	// A fault that may pass is tried again here, after a second, because the notifier would wait a minute.
	attempts   = 3
	retryPause = time.Second

	maxAnswerBytes = 64 << 10
	maxReasonBytes = 300
)

var integrationKey = regexp.MustCompile(`^[0-9A-Za-z]{32}$`)

// API is the address that takes a service region's events.
func API(region settings.PagerDutyRegion) string {
	if region == settings.PagerDutyEU {
		return "https://events.eu.pagerduty.com/v2/enqueue"
	}
	return "https://events.pagerduty.com/v2/enqueue"
}

// Destination is PagerDuty as a notify.Destination.
type Destination struct {
	HTTP *http.Client
	API  string
	// ReadSecret returns the integration key that a secret holds. It is asked each time, so a rotation works at once.
	ReadSecret func(ctx context.Context, name string) (string, error)
	Sleep      func(time.Duration)
}

// Show sends the events that bring PagerDuty to an alert's status. The receipt is always empty, since the finding's id
// already names the alert.
func (d *Destination) Show(
	ctx context.Context, to settings.Address, _ notify.Receipt, alert *finding.Finding,
) (notify.Receipt, error) {
	key, err := d.ReadSecret(ctx, to.Secret)
	if err != nil {
		return notify.Receipt{}, err
	}
	if !integrationKey.MatchString(key) {
		reason := "pagerduty: the secret " + to.Secret + " must be just an integration key, of 32 letters and digits"
		return notify.Receipt{}, &notify.Failure{Reason: reason, Permanent: true}
	}
	for _, e := range eventsFor(alert) {
		e.RoutingKey = key
		if err := d.send(ctx, e); err != nil {
			return notify.Receipt{}, err
		}
	}
	return notify.Receipt{}, nil
}

// send posts an event, and posts it again if that may help at once. A throttled service is left to rest.
func (d *Destination) send(ctx context.Context, e event) error {
	for attempt := 1; ; attempt++ {
		err := d.sendOnce(ctx, e)
		failure, failed := errors.AsType[*notify.Failure](err)
		mayPassAtOnce := failed && !failure.Permanent && failure.RetryAfter == 0
		if !mayPassAtOnce || attempt == attempts {
			return err
		}
		d.Sleep(retryPause)
	}
}

func (d *Destination) sendOnce(ctx context.Context, e event) error {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // strings cannot fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, d.API, &body)
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := d.HTTP.Do(request)
	if err != nil {
		return &notify.Failure{Reason: "pagerduty: " + err.Error()}
	}
	defer response.Body.Close()
	return failureOf(response, e.RoutingKey)
}

// failureOf classifies a response. Only 202 means that the event was taken: a 200 is from something in between.
func failureOf(response *http.Response, key string) error {
	status := response.StatusCode
	if status == http.StatusAccepted {
		return nil
	}
	answer, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // the status is enough to act on
	words := strings.ReplaceAll(strings.TrimSpace(string(answer)), key, "[secret]")
	failure := &notify.Failure{Reason: fmt.Sprintf("pagerduty: HTTP %d: %s", status, finding.Clip(words, maxReasonBytes))}
	switch {
	case status == http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // PagerDuty does not promise one
		failure.RetryAfter = time.Duration(max(seconds, 1)) * time.Second
	case status == http.StatusRequestTimeout:
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		failure.Permanent = true
	}
	return failure
}
