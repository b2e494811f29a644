package scan

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Files is the Source for local files and folders. It follows symbolic links, but not in circles.
type Files []string

// List implements Source.
func (paths Files) List(ctx context.Context, add func(Input)) ([]string, error) {
	for _, path := range paths {
		walk(ctx, path, nil, add)
	}
	return nil, ctx.Err()
}

func walk(ctx context.Context, path string, parents []fs.FileInfo, add func(Input)) {
	info, err := os.Stat(path)
	named := len(parents) == 0
	switch {
	case ctx.Err() != nil:
	case err != nil:
		add(Unreadable(path, err))
	case info.IsDir():
		if slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }) {
			return
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			add(Unreadable(path, err))
		}
		for _, entry := range entries {
			walk(ctx, filepath.Join(path, entry.Name()), append(parents, info), add)
		}
	case named || info.Mode().IsRegular(): // a pipe that happens to lie in a folder would never end
		add(Input{Name: path, Size: info.Size(), Named: named, Open: func(context.Context) (io.ReadCloser, error) {
			return os.Open(path)
		}})
	}
}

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
			}
			w.CloseWithError(io.EOF)
		}()
		return r, nil
	}
}

// sourceError is a failure to generate an input. A position in text that the user never sees would say nothing.
type sourceError struct{ error }
