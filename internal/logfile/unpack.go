package logfile

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// sniffSize is how much of the input decides what it is.
const sniffSize = 8 << 10

const (
	gzipMagic     = "\x1f\x8b"
	byteOrderMark = "\xef\xbb\xbf"
	// The base64 of gzip's first bytes, which is how a subscription payload travels.
	base64Magic = "H4sI"
)

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

// unpack takes off compression and encoding, and leaves r.in at the start of UTF-8 text.
func (r *Reader) unpack(src io.Reader) error {
	if r.buffer == nil {
		r.buffer, r.packed = make([]byte, windowSize), bufio.NewReaderSize(nil, 64<<10)
	}
	r.packed.Reset(src)
	src = r.packed
	start, err := r.packed.Peek(len(gzipMagic))
	if string(start) == gzipMagic { // the usual case, which allocates nothing
		src, err = &r.gzip, r.gzip.Reset(r.packed)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.isLog = true
		return r.giveUp(Position{1, 1}, describe(err))
	}
	for range maxLayers {
		r.in = window{src: src, buf: r.buffer}
		unwrap := layerOf(r.in.peek(sniffSize))
		if unwrap == nil {
			if hasPrefix(r.in.unread(), byteOrderMark) {
				r.in.advance(len(byteOrderMark))
			}
			return nil
		}
		outer := r.in
		outer.buf = slices.Clone(outer.buf)
		if src, err = unwrap(&outer); err != nil {
			r.isLog = true
			return r.giveUp(Position{1, 1}, describe(err))
		}
	}
	return fmt.Errorf("%w: it has more than %d layers of compression and encoding", ErrNotALog, maxLayers)
}

// layerOf returns what undoes the outermost layer, or nil for plain text.
func layerOf(start []byte) func(io.Reader) (io.Reader, error) {
	utf16 := func(order unicode.Endianness) func(io.Reader) (io.Reader, error) {
		return func(r io.Reader) (io.Reader, error) {
			return transform.NewReader(r, unicode.UTF16(order, unicode.UseBOM).NewDecoder()), nil
		}
	}
	switch {
	case hasPrefix(start, gzipMagic):
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case hasPrefix(bytes.TrimLeft(start, "\ufeff \t\r\n\""), base64Magic):
		return func(r io.Reader) (io.Reader, error) { return &base64Reader{src: bufio.NewReader(r)}, nil }
	case len(start) < 4:
		return nil
	case hasPrefix(start, "\xff\xfe"), start[0] != 0 && start[1] == 0 && start[2] != 0 && start[3] == 0:
		return utf16(unicode.LittleEndian)
	case hasPrefix(start, "\xfe\xff"), start[0] == 0 && start[1] != 0 && start[2] == 0 && start[3] != 0:
		return utf16(unicode.BigEndian)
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

// errCutShort is the cause given for input that ends early.
var errCutShort = errors.New("the input is cut short")

// describe puts a failure to read or unpack into a user's words.
func describe(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	switch {
	case err == nil, errors.Is(err, io.ErrUnexpectedEOF):
		return errCutShort
	case corrupt, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the compressed data is corrupt (%w)", err)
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
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	if err != nil {
		return nil, describe(err)
	}
	text, err := io.ReadAll(io.LimitReader(unpacked, MaxRecord+1))
	switch {
	case err != nil:
		return nil, describe(err)
	case len(text) > MaxRecord:
		return nil, errTooLarge
	}
	return text, nil
}
