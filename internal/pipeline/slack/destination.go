// Package slack words alerts for Slack and posts them, by bot token or by incoming webhook.
package slack

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/notify"
)

// API is the address of Slack's Web API.
const API = "https://slack.com/api"

// Destination is Slack as a notify.Destination.
type Destination struct {
	HTTP *http.Client
	API  string
	// ReadSecret returns the bot token or the webhook's URL that a secret holds.
	ReadSecret func(ctx context.Context, name string) (string, error)
	Sleep      func(time.Duration)
}

var (
	_ notify.Digester  = (*Destination)(nil)
	_ notify.Announcer = (*Destination)(nil)
)

// Show posts a finding's message, or edits it if there is one to edit. The limit on a whole message is not documented,
// so if Slack refuses this one for its size, a brief one goes in its place.
func (d *Destination) Show(
	ctx context.Context, to settings.Address, earlier notify.Receipt, alert *finding.Finding,
) (notify.Receipt, error) {
	c, err := d.client(ctx, to)
	if err != nil {
		return earlier, err
	}
	receipt, err := show(ctx, c, earlier, alertMessage(alert), updateMessage(alert))
	if isRefusal(err, "msg_blocks_too_long", "msg_too_long", "invalid_blocks") {
		return show(ctx, c, earlier, briefMessage(alert), updateMessage(alert))
	}
	return receipt, err
}

// show edits the earlier message and adds a note in its thread, since an edit notifies nobody. Where there is no
// message that can be edited, it posts another.
func show(ctx context.Context, c *client, earlier notify.Receipt, whole, note message) (notify.Receipt, error) {
	if earlier.Message == "" || c.isWebhook() {
		return c.post(ctx, whole)
	}
	err := c.edit(ctx, earlier, whole)
	if isRefusal(err, "message_not_found", "cant_update_message", "edit_window_closed") {
		return c.post(ctx, whole)
	}
	if err != nil {
		return earlier, err
	}
	return earlier, c.reply(ctx, earlier, note)
}

// ShowDigest posts a digest.
func (d *Destination) ShowDigest(ctx context.Context, to settings.Address, digest notify.Digest) error {
	c, err := d.client(ctx, to)
	if err != nil {
		return err
	}
	_, err = c.post(ctx, digestMessage(digest))
	return err
}

// ShowBulletin posts a summary, or some urgent changes.
func (d *Destination) ShowBulletin(ctx context.Context, to settings.Address, b *notice.Bulletin) error {
	c, err := d.client(ctx, to)
	if err != nil {
		return err
	}
	_, err = c.post(ctx, bulletinMessage(b))
	return err
}

// client reads the secret anew each time, so that a rotation takes effect at once.
func (d *Destination) client(ctx context.Context, to settings.Address) (*client, error) {
	secret, err := d.ReadSecret(ctx, to.Secret)
	if err != nil {
		return nil, err
	}
	return &client{Destination: d, secret: secret, channel: to.Channel}, nil
}

// isRefusal reports whether Slack answered with one of some error codes.
func isRefusal(err error, codes ...string) bool {
	refused, isRefused := errors.AsType[*refusal](err)
	return isRefused && slices.Contains(codes, refused.code)
}
