package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/goccy/go-json/jsontext"
)

// The functions here find their way in JSON text without decoding it.

var (
	errCutShort = errors.New("the input is cut short")
	errCutLine  = errors.New("the line is cut short")
	errTooLarge = fmt.Errorf("a record is over the limit of %d MiB", MaxRecord>>20)
	errTooDeep  = fmt.Errorf("a record nests deeper than the limit of %d levels", MaxDepth)
)

// damage is the place in a text at which it stops being sound JSON, and the reason.
type damage struct {
	at    int
	cause error
}

func (d *damage) Error() string { return d.cause.Error() }

// tokensOf reads a text in place. Like object.decode, it allows a repeated name and bytes that are not UTF-8.
func tokensOf(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// valueEnd finds the end of the JSON value that a text starts with.
func valueEnd(text []byte) (int, *damage) {
	tokens := tokensOf(text)
	_, err := tokens.ReadValue()
	if err == nil {
		return int(tokens.InputOffset()), nil
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	if !isSyntax || errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, unexpectedAt(text, len(text))
	}
	if depth := strings.Count(string(syntax.JSONPointer), "/"); depth >= MaxDepth {
		return 0, &damage{int(syntax.ByteOffset), errTooDeep}
	}
	return 0, unexpectedAt(text, int(syntax.ByteOffset))
}

// unexpectedAt describes a byte that JSON does not allow where it stands, or the end of a text that should go on.
func unexpectedAt(text []byte, at int) *damage {
	switch {
	case at >= len(text):
		return &damage{len(text), errCutShort}
	case text[at] == '\n' || text[at] == '\r':
		return &damage{at, errCutLine}
	default:
		return &damage{at, fmt.Errorf("the JSON is corrupt: unexpected %q", text[at:at+1])}
	}
}

// member is a member of an object whose name has been read, and whose value has not.
type member struct {
	name    string // in lower case
	nameEnd int
	isList  bool
}

// members lists the members of the object that a text starts with, up to its end or to any damage.
func members(text []byte) iter.Seq[member] {
	return func(yield func(member) bool) {
		if !hasPrefix(text, "{") {
			return
		}
		tokens := tokensOf(text)
		_, _ = tokens.ReadToken() // the opening brace
		for {
			name, err := tokens.ReadValue()
			if err != nil {
				return
			}
			m := member{name: strings.ToLower(string(unquote(name))), nameEnd: int(tokens.InputOffset())}
			m.isList = tokens.PeekKind() == '['
			if !yield(m) || tokens.SkipValue() != nil {
				return
			}
		}
	}
}

// namesAndValues lists the members of a sound object, in order.
func namesAndValues(text []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		tokens := tokensOf(text)
		_, _ = tokens.ReadToken() // the opening brace
		for tokens.PeekKind() == '"' {
			quoted, _ := tokens.ReadValue()
			name := string(unquote(quoted))
			value, err := tokens.ReadValue()
			if err != nil || !yield(name, value) {
				return
			}
		}
	}
}

// unquote gives the text in a sound JSON string, and nil for any other value.
func unquote(value []byte) []byte {
	if !hasPrefix(value, `"`) {
		return nil
	}
	text, _ := jsontext.AppendUnquote(nil, value) // its only error is for bytes that are not UTF-8, which it replaces
	return text
}
