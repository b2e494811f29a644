package ingest

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"

	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/pipeline/telemetry"
)

// MaxDeliveries is how often a queue delivers a message before it makes a dead letter of it.
const MaxDeliveries = 10

// DeadLetters keeps a message that cannot be used, with the reason.
type DeadLetters interface {
	Reject(ctx context.Context, body, reason string) error
}

// reject makes a dead letter of a message that can never be used as it is.
func (in *Ingester) reject(ctx context.Context, m Message, reason string) error {
	reason = WithoutCredentials(reason) // it can quote the message
	in.Meter.Warn("rejected", "message", m.ID, "reason", reason)
	in.Meter.Add(telemetry.Rejects, 1)
	return in.DeadLetters.Reject(ctx, fitToKeep(m.Body), reason)
}

// giveUpOnLast makes dead letters of the failed messages that are on their last delivery, and returns the ids of the
// rest. The queue would move them by itself, but whole, with their credentials and with no reason.
func (in *Ingester) giveUpOnLast(ctx context.Context, messages []Message, failed []string) []string {
	for _, m := range messages {
		if m.Deliveries < MaxDeliveries || !slices.Contains(failed, m.ID) {
			continue
		}
		reason := fmt.Sprintf("it could not be stored in %d deliveries: ingest's log has the errors", m.Deliveries)
		if err := in.DeadLetters.Reject(ctx, fitToKeep(m.Body), reason); err != nil {
			in.Meter.Failure("ingest", err, slog.String("message", m.ID))
			continue
		}
		failed = slices.DeleteFunc(failed, func(id string) bool { return id == m.ID })
	}
	return failed
}

// fitToKeep takes out of a message what must not lie in a queue for days.
func fitToKeep(body string) string { return WithoutCredentials(cloudtrail.WithoutSecrets(body)) }

const (
	// credentialName matches the names of the fields that hold a credential, in any of their spellings.
	credentialName = `(?i:(?:session|security|web_?identity)[_-]?token|secret[_-]?access[_-]?key)`
	// quote matches a quotation mark, also where JSON inside a string has it escaped, or a CSV field has it doubled.
	quote = `(?:\\*["'])`
	// valueStart matches a value's first character, which is never the punctuation that follows an empty value.
	valueStart = `(?:[^"'\\,}\]\s]|\\+[/u])`
	// valuePart matches one character of a value, or an escape other than that of the closing quote.
	valuePart = `(?:[^"'\\]|\\+[^"'\\])`
)

// credentials holds the patterns of a credential. The first group of each is the text before it, which is kept.
var credentials = []*regexp.Regexp{
	// "sessionToken": "VALUE", where a message that was cut short lacks the closing quote.
	regexp.MustCompile(`(` + credentialName + quote + `*\s*[:=]\s*` + quote + `{1,2})` + valueStart + valuePart + `*`),
	// sessiontoken=VALUE, as in an export that is not JSON. The name starts a word, unlike in the call GetSessionToken.
	regexp.MustCompile(`((?:\b|_)` + credentialName + `\s*[:=]\s*)[\w+/=%.-]+`),
	// A token that has lost its name. STS's tokens start with one of two headers, here in base64.
	regexp.MustCompile(`()[\w+/]{4}(?:b3JpZ2lu|ZXIvYXdz)[\w+/=]*`),
}

// WithoutCredentials replaces the credentials in a text, and changes nothing else. A sign-in's record holds the token
// of the session that it began. Holdfast needs only the key's id, so the record gives the same fact afterwards.
//
// It works on the text and not on parsed JSON, because a dead letter is often a message that does not parse.
func WithoutCredentials(text string) string {
	for _, pattern := range credentials {
		text = pattern.ReplaceAllString(text, "${1}REDACTED")
	}
	return text
}
