package relayed

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

func TestTheFirstReleasesEventsAreRead(t *testing.T) {
	facts, err := Decode([]byte(`{"facts":[{"event_id":"1","op":"aws-auth","auth":{"mappings":[{"arn":"x"}]}}]}`))
	if err != nil || len(facts) != 1 || facts[0].Auth.Mappings[0].ARN != "x" {
		t.Errorf("got %v and %v", facts, err)
	}
}

func TestAFactThatDoesNotCompressIsTooLarge(t *testing.T) {
	noise := make([]byte, 250<<10)
	_, _ = rand.Read(noise)
	_, err := Compressed(&fact.Fact{Document: base64.StdEncoding.EncodeToString(noise)})
	if !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "the bus takes") {
		t.Errorf("got %v", err)
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write([]byte(text))
	_ = writer.Close()
	return detail{Compressed: packed.Bytes()}.String()
}

func TestWhatHoldsNoFactIsAnErrorThatSaysWhy(t *testing.T) {
	for want, text := range map[string]string{
		"not a relay's event":     `[]`,
		"has no facts":            `{"facts":[]}`,
		"a relay reports: a word": Notice("a word"),
		"invalid header":          detail{Compressed: []byte("this is not gzip")}.String(),
		"invalid character":       gzipped("text"),
		"too large":               gzipped(strings.Repeat(" ", 4<<20) + "{}"),
	} {
		if facts, err := Decode([]byte(text)); facts != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v and %v, want an error that says %q", facts, err, want)
		}
	}
}
