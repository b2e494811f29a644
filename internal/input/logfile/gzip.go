package logfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// gzipMagic is how a gzip stream starts.
const gzipMagic = "\x1f\x8b"

// errCorrupt marks damaged compressed data. A stream that only ends early gives io.ErrUnexpectedEOF.
var errCorrupt = errors.New("the compressed data is corrupt")

// gzipReader unpacks one gzip member after another. Unlike the library's own handling of several members, it allows
// the padding and line breaks that some tools leave between them. It gives all the data before any damage, and then
// the error. Its buffers are large, so keep one and reset it.
type gzipReader struct {
	src      *bufio.Reader
	member   gzip.Reader
	inMember bool
	err      error
}

// reset starts on a new stream.
func (z *gzipReader) reset(src io.Reader) {
	const bufferSize = 64 << 10
	if z.src == nil {
		z.src = bufio.NewReaderSize(nil, bufferSize)
	}
	z.src.Reset(src)
	z.inMember, z.err = false, nil
}

func (z *gzipReader) Read(p []byte) (int, error) {
	n := 0
	for n == 0 && z.err == nil && len(p) > 0 {
		if z.inMember {
			n, z.err = z.readMember(p)
		} else {
			z.err = z.startMember()
		}
	}
	return n, inPlainWords(z.err)
}

// startMember reads the next member's header. At the end of the stream it returns io.EOF.
func (z *gzipReader) startMember() error {
	if err := z.skipPadding(); err != nil {
		return err
	}
	err := z.member.Reset(z.src)
	if errors.Is(err, io.EOF) { // something follows the padding, and it is less than a header
		return io.ErrUnexpectedEOF
	}
	z.member.Multistream(false)
	z.inMember = err == nil
	return err
}

func (z *gzipReader) skipPadding() error {
	for {
		c, err := z.src.ReadByte()
		if err != nil {
			return err
		}
		if c != 0 && c != '\n' && c != '\r' {
			return z.src.UnreadByte()
		}
	}
}

func (z *gzipReader) readMember(p []byte) (int, error) {
	n, err := z.member.Read(p)
	if errors.Is(err, io.EOF) {
		z.inMember = false
		return n, nil
	}
	return n, err
}

// inPlainWords replaces the library's errors for damaged data, and leaves any other as it is.
func inPlainWords(err error) error {
	_, badCode := errors.AsType[flate.CorruptInputError](err)
	switch {
	case badCode:
		return fmt.Errorf("%w (invalid code or block)", errCorrupt)
	case errors.Is(err, gzip.ErrChecksum):
		return fmt.Errorf("%w (wrong checksum)", errCorrupt)
	case errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("%w (no gzip header)", errCorrupt)
	default:
		return err
	}
}
