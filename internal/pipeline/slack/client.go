// Package slack words alerts for Slack and posts them, by bot token or by incoming webhook.
package slack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/finding"
)

// API is the address of Slack's Web API.
const API = "https://slack.com/api"

// Error is a failed post. It never holds the secret.
type Error struct {
	Reason string
	// Permanent means that the same post would fail again. RetryAfter is Slack's own word on when to.
	Permanent  bool
	RetryAfter time.Duration
}

func (e *Error) Error() string { return "slack: " + e.Reason }

// Posted identifies a bot's message. It is empty for a webhook's, which can be neither edited nor answered.
type Posted struct {
	Channel string `json:"channel"`
	TS      string `json:"ts"`
}

// Client posts with one secret: a bot token, or a webhook's URL.
type Client struct {
	HTTP   *http.Client
	API    string
	Secret string
}

type request struct {
	Message
	Channel  string `json:"channel,omitempty"`
	TS       string `json:"ts,omitempty"`
	ThreadTS string `json:"thread_ts,omitempty"`
	// Nothing in a message may ping, or make Slack fetch a link.
	LinkNames   bool `json:"link_names"`
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
}

// Post sends a new message.
func (c *Client) Post(ctx context.Context, channel string, m Message) (Posted, error) {
	return c.call(ctx, "chat.postMessage", request{Message: m, Channel: channel})
}

// Edit replaces a bot's message.
func (c *Client) Edit(ctx context.Context, p Posted, m Message) error {
	_, err := c.call(ctx, "chat.update", request{Message: m, Channel: p.Channel, TS: p.TS})
	return err
}

// Reply posts in the thread of a bot's message.
func (c *Client) Reply(ctx context.Context, p Posted, m Message) error {
	_, err := c.call(ctx, "chat.postMessage", request{Message: m, Channel: p.Channel, ThreadTS: p.TS})
	return err
}

// IsWebhook reports whether the secret is a webhook's URL.
func (c *Client) IsWebhook() bool { return strings.HasPrefix(c.Secret, "http") }

func (c *Client) call(ctx context.Context, method string, r request) (Posted, error) {
	address := c.API + "/" + method
	switch {
	case c.IsWebhook():
		address, r.Channel = c.Secret, ""
	case !strings.HasPrefix(c.Secret, "xox"):
		return Posted{}, &Error{Reason: "the secret must be just a bot token (xoxb-...) or a webhook's URL", Permanent: true}
	case r.Channel == "":
		return Posted{}, &Error{Reason: "a bot token needs slack.channel in the settings", Permanent: true}
	}
	body, _ := json.Marshal(r)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return Posted{}, &Error{Reason: "the secret is not a valid URL", Permanent: true}
	}
	if req.Header.Set("Content-Type", "application/json; charset=utf-8"); !c.IsWebhook() {
		req.Header.Set("Authorization", "Bearer "+c.Secret)
	}
	response, err := c.HTTP.Do(req)
	if failure, hasURL := errors.AsType[*url.Error](err); hasURL {
		err = failure.Err // Go's error prints the URL, which for a webhook is the secret
	}
	if err != nil {
		return Posted{}, c.fail(Error{Reason: err.Error()})
	}
	defer response.Body.Close()
	return c.read(response)
}

func (c *Client) read(response *http.Response) (Posted, error) {
	text, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	var answer struct {
		Posted
		OK    bool   `json:"ok"`
		Error string `json:"error"`
	}
	isJSON := json.Unmarshal(text, &answer) == nil
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests || answer.Error == "ratelimited":
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return Posted{}, &Error{Reason: "rate limited", RetryAfter: time.Duration(max(seconds, 1)) * time.Second}
	case status != http.StatusOK:
		return Posted{}, c.fail(Error{Reason: fmt.Sprintf("HTTP %d: %s", status, text), Permanent: status < 500 && status != http.StatusRequestTimeout})
	case c.IsWebhook() || answer.OK:
		return answer.Posted, nil
	default:
		passing := []string{"internal_error", "fatal_error", "service_unavailable", "request_timeout", "rate_limited"}
		return Posted{}, c.fail(Error{Reason: cmp.Or(answer.Error, "an answer that is not Slack's"), Permanent: isJSON && !slices.Contains(passing, answer.Error)})
	}
}

func (c *Client) fail(e Error) *Error {
	if address, err := url.Parse(c.Secret); err == nil && len(address.Path) > 1 {
		e.Reason = strings.ReplaceAll(e.Reason, address.Path, "[secret]")
	}
	e.Reason = finding.Clip(strings.ReplaceAll(e.Reason, c.Secret, "[secret]"), 200)
	return &e
}
