package scan

import (
	"context"
	"io"
)

// Stream is the Source for one open stream, such as standard input.
type Stream struct {
	Name   string
	Reader io.Reader
}

// List implements Source.
func (s Stream) List(_ context.Context, add func(Input)) ([]string, error) {
	add(Input{Name: s.Name, Named: true, Open: func(ctx context.Context) (io.ReadCloser, error) {
		// A read of a terminal or a pipe cannot be interrupted, so it is left behind if the scan is cancelled.
		r, w := io.Pipe()
		context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
		go func() {
			_, err := io.Copy(w, s.Reader)
			w.CloseWithError(err)
		}()
		return r, nil
	}})
	return nil, nil
}

// Generate makes an input's Open out of a function that writes its content, as a source that pages through an API
// does. If the function fails, what it had written is still read.
func Generate(write func(context.Context, io.Writer) error) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) {
		r, w := io.Pipe()
		go func() {
			if err := write(ctx, w); err != nil {
				w.CloseWithError(sourceError{err})
				return
			}
			w.CloseWithError(io.EOF)
		}()
		return r, nil
	}
}

// sourceError is a failure to generate an input. It is reported without a position, since the user never sees the
// generated text.
type sourceError struct{ error }
