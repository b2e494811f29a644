// Package settingsfile reads holdfast.yaml. Every error names the file and the line.
package settingsfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"reflect"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/core/settings"
	"holdfast/internal/input/yamlsize"
)

// Where the settings are looked for when no path is given.
const (
	Variable    = "HOLDFAST_SETTINGS"
	DefaultPath = "holdfast.yaml"
)

// maxSize limits a file in bytes, both as it is written and with its aliases written out. The settings of five
// thousand named accounts take less than half of it.
const maxSize = 1 << 20

// Load reads the file at a path. With no path it tries the Variable and then DefaultPath, which need not exist.
func Load(path string) (*settings.Settings, error) {
	given := cmp.Or(path, os.Getenv(Variable))
	path = cmp.Or(given, DefaultPath)
	text, err := readStart(path, maxSize+1)
	if given == "" && errors.Is(err, fs.ErrNotExist) {
		return Parse(path, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("read settings: %w", err)
	}
	return Parse(path, text)
}

// readStart reads at most some bytes of a file.
func readStart(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Parse reads settings over their defaults, and reports their faults together.
func Parse(name string, text []byte) (*settings.Settings, error) {
	document, err := parseYAML(name, text)
	if err != nil {
		return nil, err
	}
	s := settings.Default()
	r := &reader{name: name, lines: map[string]int{}}
	if len(document.Content) > 0 {
		r.decode(document.Content[0], reflect.ValueOf(&s).Elem(), "")
	}
	if len(r.faults) == 0 {
		r.validate(&s)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return &s, nil
}

// parseYAML returns the text's one document, if that is within the limit on size.
func parseYAML(name string, text []byte) (*yaml.Node, error) {
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s: the settings are over the limit of %d MiB", name, maxSize>>20)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&document); err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s:%d: the settings are one YAML document, and a second starts here", name, second.Line)
	}
	room := yamlsize.Room(maxSize)
	if line, fits := room.Take(&document); !fits {
		return nil, fmt.Errorf("%s:%d: with their aliases written out, the settings are over the limit of %d MiB",
			name, line, maxSize>>20)
	}
	return &document, nil
}
