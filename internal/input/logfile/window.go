package logfile

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/readahead"
)

// windowSize is small enough for text to be decoded while it is still in the processor's cache.
const windowSize = 256 << 10

// longInput is how much text an input gives before it is read and unpacked ahead, on a goroutine of its own, so that it
// uses two cores. Most of a trail's files are shorter, and keep every core busy by their number.
const longInput = 8 << 20

// window is the unread part of a stream. It grows only when one record does not fit.
type window struct {
	src        io.Reader
	ahead      io.ReadCloser // src, once the stream has proved long
	buf        []byte
	start, end int
	err        error // what src said after the bytes in buf

	// spill, if set, is given the text that leaves the window.
	spill io.Writer

	dropped int64 // bytes that came before buf
	lines   int64 // line feeds in the stream, up to buf[counted]
	counted int
}

func (w *window) unread() []byte { return w.buf[w.start:w.end] }

func (w *window) advance(n int) { w.start += n }

// failure is why the stream ended, unless it reached its end.
func (w *window) failure() error {
	if errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}

// more reads until the window is full, and reports whether it gained anything. Slices of it are no longer valid.
func (w *window) more() bool {
	if w.err != nil {
		return false
	}
	w.countLines()
	w.spillText(w.buf[:w.start])
	unread := w.unread()
	if len(unread) > len(w.buf)/2 {
		largestNeeded := max(len(unread), MaxRecord) + windowSize
		w.buf = make([]byte, min(2*len(w.buf), largestNeeded))
	}
	w.dropped += int64(w.start)
	w.end = copy(w.buf, unread)
	w.start, w.counted = 0, 0
	if w.ahead == nil && w.dropped > longInput {
		w.ahead, _ = readahead.NewReaderSize(w.src, readahead.DefaultBuffers, windowSize) // these sizes cannot fail
		w.src = w.ahead
	}
	for w.end < len(w.buf) && w.err == nil { // io.ReadFull would give the same error for an end and for a cut
		var n int
		n, w.err = w.src.Read(w.buf[w.end:])
		w.end += n
	}
	return w.end > len(unread)
}

// close returns once the source is no longer being read.
func (w *window) close() {
	if w.ahead != nil {
		w.ahead.Close()
	}
}

// peek returns the next n bytes, or as many as there are.
func (w *window) peek(n int) []byte {
	if w.end-w.start < n {
		w.more()
	}
	return w.buf[w.start:min(w.end, w.start+n)]
}

// next moves to the next byte that is not white space, and reports false at the end of the stream.
func (w *window) next() (byte, bool) {
	for {
		for ; w.start < w.end; w.start++ {
			if c := w.buf[w.start]; !isSpace(c) {
				return c, true
			}
		}
		if !w.more() {
			return 0, false
		}
	}
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

// take consumes the next byte that is not white space, if it is the one wanted.
func (w *window) take(wanted byte) bool {
	c, found := w.next()
	if !found || c != wanted {
		return false
	}
	w.advance(1)
	return true
}

// line returns the rest of the current line without consuming it, and false if that is over MaxRecord.
func (w *window) line() ([]byte, bool) {
	for {
		if n := bytes.IndexAny(w.unread(), "\r\n"); n >= 0 {
			return w.unread()[:n], n <= MaxRecord
		}
		if w.end-w.start > MaxRecord || !w.more() {
			return w.unread(), w.end-w.start <= MaxRecord
		}
	}
}

// maxMark is the length of the longest text that can be sought.
const maxMark = 128

// seek moves to the nearest of the marks, and reports false if the stream ends first.
func (w *window) seek(marks ...string) bool {
	for {
		text, found := w.unread(), -1
		for _, mark := range marks {
			if n := bytes.Index(text, []byte(mark)); n >= 0 && (found < 0 || n < found) {
				found = n
				text = text[:min(len(text), n+maxMark)] // the other marks matter only if they are nearer
			}
		}
		if found >= 0 {
			w.advance(found)
			return true
		}
		w.advance(max(0, len(text)-maxMark)) // a mark may start in what is kept
		if !w.more() {
			w.start = w.end
			return false
		}
	}
}

// position names the place that lies some bytes ahead.
func (w *window) position(ahead int) Position {
	w.countLines()
	linesAhead := int64(bytes.Count(w.unread()[:ahead], []byte("\n")))
	return Position{Line: 1 + w.lines + linesAhead, Byte: 1 + w.dropped + int64(w.start+ahead)}
}

// countLines brings the count of lines up to the first unread byte.
func (w *window) countLines() {
	w.lines += int64(bytes.Count(w.buf[w.counted:w.start], []byte("\n")))
	w.counted = w.start
}

// Read hands the rest of the stream to another decoder. Positions are no longer kept.
func (w *window) Read(p []byte) (int, error) {
	if w.start == w.end {
		if w.err != nil {
			return 0, w.err
		}
		w.spillText(w.buf[:w.end])
		w.start, w.end, w.counted = 0, 0, 0
		n, err := w.src.Read(p)
		w.spillText(p[:n])
		return n, err
	}
	n := copy(p, w.unread())
	w.advance(n)
	return n, nil
}

func (w *window) spillText(text []byte) {
	if w.spill != nil {
		_, _ = w.spill.Write(text) // it only looks at the text
	}
}

// spillRest reads the stream to its end for the sake of spill. A zero byte shows that it is not text, and need not be.
func (w *window) spillRest() {
	for w.spill != nil && bytes.IndexByte(w.buf[:w.end], 0) < 0 {
		w.start = w.end
		if w.err != nil {
			w.spillText(w.buf[:w.end])
			return
		}
		w.more()
	}
}
