package logfile

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// sniffSize is how much of the input decides what it is.
const sniffSize = 8 << 10

const (
	byteOrderMark = "\xef\xbb\xbf"
	// The base64 of gzip's first bytes, which is how a subscription payload travels.
	base64Magic = "H4sI"
)

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// unpack takes off compression and encoding, and leaves r.in at the start of UTF-8 text.
func (r *Reader) unpack(src io.Reader) error {
	for i := range r.layers {
		l := &r.layers[i]
		if l.buffer == nil {
			l.buffer = make([]byte, windowSize)
		}
		in := &window{src: src, buf: l.buffer}
		src = l.unwrap(in)
		if src != nil {
			continue
		}
		r.in = *in
		if hasPrefix(r.in.unread(), byteOrderMark) {
			r.in.advance(len(byteOrderMark))
		}
		return nil
	}
	return fmt.Errorf("%w: it has too many layers of compression and encoding", ErrNotALog)
}

// unwrap returns what is inside the outermost layer, or nil for plain text.
func (l *layer) unwrap(in *window) io.Reader {
	switch start := in.peek(sniffSize); {
	case hasPrefix(start, gzipMagic):
		l.gzip.reset(in)
		return &l.gzip
	case hasPrefix(bytes.TrimLeft(start, "\ufeff \t\r\n\""), base64Magic):
		return &base64Reader{src: bufio.NewReader(in)}
	case hasPrefix(start, "\xff\xfe"), hasPrefix(start, "\xfe\xff"): // UTF-16's byte-order mark, which gives the order
		return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(in)
	}
	return nil
}

// base64Reader decodes a run of base64 texts. The standard decoder stops at the first one's padding.
type base64Reader struct {
	src     io.ByteReader
	group   [3]byte
	decoded []byte
}

func (b *base64Reader) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if len(b.decoded) == 0 {
			err = b.nextGroup()
		}
		copied := copy(p[n:], b.decoded)
		n, b.decoded = n+copied, b.decoded[copied:]
	}
	return n, err
}

// nextGroup decodes the next four letters.
func (b *base64Reader) nextGroup() error {
	var letters [4]byte
	for n := 0; n < len(letters); {
		c, err := b.src.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && n > 0:
			return io.ErrUnexpectedEOF
		case err != nil:
			return err
		case !isSpace(c) && c != '"' && c < 0x80: // quotes and byte-order marks come from how the text was saved
			letters[n] = c
			n++
		}
	}
	n, err := base64.StdEncoding.Decode(b.group[:], letters[:])
	if err != nil {
		return fmt.Errorf("the base64 is corrupt at %q", letters)
	}
	b.decoded = b.group[:n]
	return nil
}

// describe puts a failure to read or unpack into a user's words.
func describe(err error) error {
	if err == nil || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	return err
}

// notALog says what the input is instead, where that tells the user what to do.
func notALog(start []byte) error {
	const tarMagicAt = 257
	switch {
	case len(bytes.TrimSpace(start)) == 0:
		return fmt.Errorf("%w: it is empty", ErrNotALog)
	case hasPrefix(start, "PK\x03\x04"):
		return fmt.Errorf("%w: it is a zip archive or a workbook; unpack it, or save it as CSV", ErrNotALog)
	case len(start) > tarMagicAt && hasPrefix(start[tarMagicAt:], "ustar"):
		return fmt.Errorf("%w: it is a tar archive; unpack it", ErrNotALog)
	}
	return ErrNotALog
}

// unpackPayload decodes one payload that is already in memory.
func unpackPayload(data string) ([]byte, error) {
	unpacked := new(gzipReader)
	unpacked.reset(&base64Reader{src: strings.NewReader(data)})
	text, err := io.ReadAll(io.LimitReader(unpacked, MaxRecord+1))
	switch {
	case err != nil:
		return nil, describe(err)
	case len(text) > MaxRecord:
		return nil, errTooLarge
	}
	return text, nil
}
