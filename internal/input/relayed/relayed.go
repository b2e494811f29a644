// Package relayed is the detail of a relay's events, for the relay that writes it and for ingest, which reads it.
// Relays are upgraded account by account, so every form that one has ever written must stay readable.
package relayed

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"holdfast/internal/core/fact"
)

const (
	// MaxDetailBytes leaves room for the envelope in an event of 256 KiB.
	MaxDetailBytes = 240 << 10
	// MaxFactBytes is the most JSON that a compressed fact may have. A fact is stored as one item, of at most 400 KB.
	MaxFactBytes = 360 << 10
)

// ErrTooLarge means that a fact cannot be carried whole, even compressed.
var ErrTooLarge = errors.New("too large to carry")

// detail has exactly one of its fields set. The JSON tags are the format: add, and never rename.
type detail struct {
	Facts []*fact.Fact `json:"facts,omitempty"`
	// Compressed is the gzipped JSON of one fact.
	Compressed []byte `json:"compressed,omitempty"`
	Notice     string `json:"notice,omitempty"`
}

func (d detail) String() string {
	text, _ := json.Marshal(d) // a parsed fact holds nothing that can fail
	return string(text)
}

// Plain is the detail that carries some facts as they are. It may be longer than MaxDetailBytes.
func Plain(facts ...*fact.Fact) string { return detail{Facts: facts}.String() }

// Compressed is the detail that carries one large fact, or ErrTooLarge.
func Compressed(f *fact.Fact) (string, error) {
	text, _ := json.Marshal(f) // a parsed fact holds nothing that can fail
	if len(text) > MaxFactBytes {
		return "", fmt.Errorf("%w: it is %d bytes, and the table takes %d", ErrTooLarge, len(text), MaxFactBytes)
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(text) // a buffer cannot fail
	_ = writer.Close()
	encoded := detail{Compressed: packed.Bytes()}.String()
	if len(encoded) > MaxDetailBytes {
		return "", fmt.Errorf("%w: it compresses to %d bytes, and the bus takes %d",
			ErrTooLarge, len(encoded), MaxDetailBytes)
	}
	return encoded, nil
}

// Notice is the detail by which a relay says that it could not carry something. Nothing watches a member account's
// logs, so the notice is made to be rejected: it becomes a dead letter in the audit account, which raises an alarm.
func Notice(text string) string { return detail{Notice: text}.String() }

// Decode returns the facts in a detail, of which there is at least one. Anyone in the sender's account could have
// written them, so the caller must check each. For a notice, it returns the text as an error.
func Decode(text []byte) ([]*fact.Fact, error) {
	var d detail
	if err := json.Unmarshal(text, &d); err != nil {
		return nil, fmt.Errorf("not a relay's event: %w", err)
	}
	switch {
	case len(d.Facts) > 0:
		return d.Facts, nil
	case len(d.Compressed) > 0:
		f, err := decompress(d.Compressed)
		if err != nil {
			return nil, fmt.Errorf("a relay's compressed fact: %w", err)
		}
		return []*fact.Fact{f}, nil
	case d.Notice != "":
		return nil, fmt.Errorf("a relay reports: %s", d.Notice)
	default:
		return nil, errors.New("a relay's event has no facts")
	}
}

func decompress(packed []byte) (*fact.Fact, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(reader, MaxFactBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxFactBytes {
		return nil, ErrTooLarge
	}
	var f fact.Fact
	if err := json.Unmarshal(text, &f); err != nil {
		return nil, err
	}
	return &f, nil
}
