// Package compat holds every release to what earlier ones wrote: a table in each format, and the JSON of a report
// and of an alert.
//
// The files under testdata are never changed. For a new format or schema, add a file under a new name and write it with
//
//	go test ./test/compat -update
//
// which creates the files that are missing, and refuses to overwrite one that exists.
package compat

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "write the files under testdata that do not exist yet")

// golden returns a file's content. With -update, it first creates the file if it is missing.
func golden(t *testing.T, name string, produce func(*testing.T) []byte) []byte {
	t.Helper()
	path := filepath.Join("testdata", name)
	content, err := os.ReadFile(path)
	switch {
	case *update && errors.Is(err, fs.ErrNotExist):
		content = produce(t)
		err = os.WriteFile(path, content, 0o644)
	case *update && err == nil:
		t.Logf("%s exists, and is not overwritten", path)
	}
	must(t, err)
	return content
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
