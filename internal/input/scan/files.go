package scan

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Files is the Source for local files and folders. It follows symbolic links, and reads each folder once however many
// paths lead to it.
type Files []string

// List implements Source.
func (paths Files) List(ctx context.Context, add func(Input)) ([]string, error) {
	w := walker{add: add, visited: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			add(Unreadable(path, err))
		case info.IsDir():
			w.folder(ctx, path)
		default:
			input := fileInput(path, info)
			input.Named = true
			add(input)
		}
	}
	return nil, ctx.Err()
}

func fileInput(path string, info fs.FileInfo) Input {
	open := func(context.Context) (io.ReadCloser, error) { return os.Open(path) }
	return Input{Name: path, Size: info.Size(), Open: open}
}

// walker lists the files under folders.
type walker struct {
	add     func(Input)
	visited map[string]bool // by realPath
}

func (w walker) folder(ctx context.Context, path string) {
	resolved, err := realPath(path)
	if err != nil {
		w.add(Unreadable(path, err))
		return
	}
	if w.visited[resolved] {
		return
	}
	w.visited[resolved] = true

	entries, err := os.ReadDir(path)
	if err != nil {
		w.add(Unreadable(path, err)) // and the entries that could be read still are
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return
		}
		w.entry(ctx, filepath.Join(path, entry.Name()), entry.Type())
	}
}

func (w walker) entry(ctx context.Context, path string, mode fs.FileMode) {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() && mode&fs.ModeSymlink != 0 {
		// The walk goes on from the link's target, since the system follows only so many links in one path.
		path, err = realPath(path)
	}
	switch {
	case err != nil:
		w.add(Unreadable(path, err))
	case info.IsDir():
		w.folder(ctx, path)
	case info.Mode().IsRegular(): // a pipe that happens to lie in a folder would never end
		w.add(fileInput(path, info))
	}
}

// realPath is the absolute path of a file, with no symbolic link in it. With an error it returns the path as given.
func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return path, err
	}
	resolved, err := filepath.EvalSymlinks(absolute)
	if err != nil {
		return path, err
	}
	return resolved, nil
}
