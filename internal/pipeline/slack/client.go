package slack

import (
	"bytes"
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
	"holdfast/internal/pipeline/notify"
)

const (
	pace     = time.Second // Slack takes about one post a second
	attempts = 3
	// longestWait is the longest Retry-After that is waited out here. Every other channel waits meanwhile.
	longestWait = 5 * time.Second

	maxAnswerBytes = 1 << 20
	maxReasonBytes = 200
)

// passingErrors are the Web API's error codes that do not mean that the call itself is wrong.
var passingErrors = []string{"internal_error", "fatal_error", "service_unavailable", "request_timeout", "rate_limited"}

// client posts to one channel with one secret: a bot token, or a webhook's URL.
type client struct {
	*Destination
	secret, channel string
}

type request struct {
	message
	Channel  string `json:"channel,omitempty"`
	TS       string `json:"ts,omitempty"`
	ThreadTS string `json:"thread_ts,omitempty"`
	// These are always false: nothing in a message may format, ping, or make Slack fetch a link.
	Markdown    bool `json:"mrkdwn"`
	LinkNames   bool `json:"link_names"`
	UnfurlLinks bool `json:"unfurl_links"`
	UnfurlMedia bool `json:"unfurl_media"`
}

// answer is what the Web API returns. A webhook returns "ok" or an error code as plain text.
type answer struct {
	OK      bool   `json:"ok"`
	Error   string `json:"error"`
	Channel string `json:"channel"`
	TS      string `json:"ts"`
}

// refusal is a permanent failure, with Slack's code for it.
type refusal struct {
	code    string
	failure *notify.Failure
}

func (r *refusal) Error() string { return r.failure.Error() }
func (r *refusal) Unwrap() error { return r.failure }

func (c *client) isWebhook() bool { return strings.HasPrefix(c.secret, "http") }

// post sends a new message. A webhook's receipt is empty.
func (c *client) post(ctx context.Context, m message) (notify.Receipt, error) {
	return c.call(ctx, "chat.postMessage", request{message: m, Channel: c.channel})
}

// edit replaces a bot's message.
func (c *client) edit(ctx context.Context, earlier notify.Receipt, m message) error {
	_, err := c.call(ctx, "chat.update", request{message: m, Channel: earlier.Place, TS: earlier.Message})
	return err
}

// reply posts in the thread of a bot's message.
func (c *client) reply(ctx context.Context, earlier notify.Receipt, m message) error {
	_, err := c.call(ctx, "chat.postMessage", request{message: m, Channel: earlier.Place, ThreadTS: earlier.Message})
	return err
}

// call makes a request at Slack's pace, and makes it again if Slack answers that a short wait may help.
func (c *client) call(ctx context.Context, method string, r request) (notify.Receipt, error) {
	for attempt := 1; ; attempt++ {
		receipt, err := c.callOnce(ctx, method, r)
		failure, failed := errors.AsType[*notify.Failure](err)
		shortWaitMayHelp := failed && failure.RetryAfter > 0 && failure.RetryAfter <= longestWait
		if !shortWaitMayHelp || attempt == attempts {
			c.Sleep(pace)
			return receipt, err
		}
		c.Sleep(max(failure.RetryAfter, time.Duration(attempt)*pace))
	}
}

func (c *client) callOnce(ctx context.Context, method string, r request) (notify.Receipt, error) {
	httpRequest, err := c.newRequest(ctx, method, r)
	if err != nil {
		return notify.Receipt{}, err
	}
	response, err := c.HTTP.Do(httpRequest)
	if withURL, hasURL := errors.AsType[*url.Error](err); hasURL {
		err = withURL.Err // Go's error prints the URL, which for a webhook is the secret
	}
	if err != nil {
		return notify.Receipt{}, c.retry(err.Error(), 0)
	}
	defer response.Body.Close()
	return c.read(response)
}

func (c *client) newRequest(ctx context.Context, method string, r request) (*http.Request, error) {
	address := c.API + "/" + method
	switch {
	case c.isWebhook(): // its URL decides the channel
		address, r.Channel = c.secret, ""
	case !strings.HasPrefix(c.secret, "xox"):
		return nil, misconfigured("the secret must be just a bot token (xoxb-...) or a webhook's URL")
	case r.Channel == "":
		return nil, misconfigured("a bot token needs slack.channel in the settings")
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(r) // strings and booleans cannot fail
	httpRequest, err := http.NewRequestWithContext(ctx, http.MethodPost, address, &body)
	if err != nil {
		return nil, misconfigured("the secret is not a valid URL")
	}
	httpRequest.Header.Set("Content-Type", "application/json; charset=utf-8")
	if !c.isWebhook() {
		httpRequest.Header.Set("Authorization", "Bearer "+c.secret)
	}
	return httpRequest, nil
}

// read classifies a response. The Web API reports most errors under HTTP 200, and a webhook under HTTP 4xx.
func (c *client) read(response *http.Response) (notify.Receipt, error) {
	text, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes)) // what is cut short does not parse
	var a answer
	_ = json.Unmarshal(text, &a) // a webhook's answer is not JSON
	status := response.StatusCode
	switch {
	case status == http.StatusTooManyRequests || a.Error == "ratelimited":
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return notify.Receipt{}, c.retry("rate limited", time.Duration(max(seconds, 1))*time.Second)
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return notify.Receipt{}, c.retry(fmt.Sprintf("HTTP %d: %s", status, text), pace)
	case status != http.StatusOK:
		return notify.Receipt{}, c.refuse(strings.TrimSpace(string(text)), fmt.Sprintf("HTTP %d: %s", status, text))
	case c.isWebhook() || a.OK:
		return notify.Receipt{Place: a.Channel, Message: a.TS}, nil
	case a.Error == "":
		return notify.Receipt{}, c.retry("an answer that is not Slack's", pace)
	case slices.Contains(passingErrors, a.Error):
		return notify.Receipt{}, c.retry(a.Error, pace)
	default:
		return notify.Receipt{}, c.refuse(a.Error, a.Error)
	}
}

func misconfigured(reason string) error {
	return &notify.Failure{Reason: "slack: " + reason, Permanent: true}
}

func (c *client) retry(reason string, after time.Duration) error {
	return &notify.Failure{Reason: c.redact(reason), RetryAfter: after}
}

func (c *client) refuse(code, reason string) error {
	return &refusal{code, &notify.Failure{Reason: c.redact(reason), Permanent: true}}
}

// redact makes a server's words fit for a log. They can quote the secret, or just the path of a webhook's URL.
func (c *client) redact(reason string) string {
	reason = strings.ReplaceAll(reason, c.secret, "[secret]")
	if address, err := url.Parse(c.secret); err == nil && len(address.Path) > 1 {
		reason = strings.ReplaceAll(reason, address.Path, "[secret]")
	}
	return "slack: " + finding.Clip(reason, maxReasonBytes)
}
