package logfile

import "io"

// longInput is how much text an input gives before it is read ahead. Most of a trail's files are shorter, and keep
// every core busy by their number.
const longInput = 8 << 20

// ahead reads and unpacks on one goroutine while another checks the text, so that one long input uses two cores.
type ahead struct {
	// Buffers go round: the goroutine fills those in empty, and Read drains those in full.
	full    chan chunk
	empty   chan []byte
	current chunk
	unread  []byte
}

type chunk struct {
	text []byte
	err  error
}

func readAhead(src io.Reader) *ahead {
	const chunks = 4
	a := &ahead{full: make(chan chunk, chunks), empty: make(chan []byte, chunks)}
	for range chunks {
		a.empty <- make([]byte, windowSize)
	}
	go func() {
		defer close(a.full)
		for buf := range a.empty {
			n, err := readSome(src, buf)
			a.full <- chunk{buf[:n], err}
			if err != nil {
				return
			}
		}
	}()
	return a
}

func (a *ahead) Read(p []byte) (int, error) {
	for len(a.unread) == 0 {
		if a.current.err != nil {
			return 0, a.current.err
		}
		if a.current.text != nil {
			a.empty <- a.current.text[:windowSize]
		}
		a.current = <-a.full
		a.unread = a.current.text
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

// stop returns once the source is no longer in use.
func (a *ahead) stop() {
	close(a.empty)
	for open := true; open; {
		_, open = <-a.full
	}
}

// readSome fills buf. Unlike io.ReadFull it keeps the source's own error, which tells an end from a cut.
func readSome(src io.Reader, buf []byte) (n int, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = src.Read(buf[n:])
		n += more
	}
	return n, err
}
