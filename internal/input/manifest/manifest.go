// Package manifest reads the Kubernetes objects through which Crossplane and ACK manage IAM, from manifests or from
// the output of `kubectl get -o yaml` or `-o json`. Of any other object it reads only the type, so a Secret in the same
// folder is never held.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/core/hazard"
	"holdfast/internal/input/yamlsize"
)

// Set is what has been read so far. The zero value is ready for use.
type Set struct {
	Objects []hazard.Object
	// Files counts the inputs that held a Kubernetes object, and Skipped the others. Seen counts objects of any type.
	Files, Skipped, Seen int
	// Compositions counts Crossplane's templates, whose resources exist only once a cluster has rendered them.
	Compositions int
	// Problems names each fault, and Unreadable counts the inputs that had any. The rest of such an input is kept.
	Problems   []string
	Unreadable int
}

// AddPath reads a file, or the YAML and JSON files under a folder. It fails if the path holds no Kubernetes object.
func (s *Set) AddPath(root string) error {
	seen, problems := s.Seen, len(s.Problems)
	err := filepath.WalkDir(followed(root), func(path string, entry fs.DirEntry, err error) error {
		isRoot := path == followed(root)
		switch {
		case err != nil && isRoot:
			return err
		case err != nil:
			s.cannotOpen(err)
		case entry.IsDir() && !isRoot && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case !entry.IsDir() && (isRoot || hasManifestName(path)):
			s.addFile(path)
		}
		return nil
	})
	if err == nil && s.Seen == seen && len(s.Problems) == problems {
		return fmt.Errorf("%s: %w", root, ErrNoObjects)
	}
	return err
}

// ErrNoObjects is the error for an input that is not a manifest.
var ErrNoObjects = errors.New("there is no Kubernetes object in it")

// followed ends a folder's path with a separator, which makes WalkDir enter it even if it is a link.
func followed(path string) string {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return filepath.Clean(path) + string(filepath.Separator)
	}
	return path
}

func hasManifestName(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func (s *Set) cannotOpen(err error) {
	s.Problems = append(s.Problems, err.Error())
	s.Unreadable++
}

func (s *Set) addFile(path string) {
	file, err := os.Open(path)
	if err != nil {
		s.cannotOpen(err)
		return
	}
	defer func() { _ = file.Close() }()
	s.Add(path, file)
}

// Add reads a stream of YAML documents, or one of JSON, in UTF-8 or UTF-16. It reports whether the stream held a
// Kubernetes object or a fault.
func (s *Set) Add(name string, r io.Reader) bool {
	seen, problems := s.Seen, len(s.Problems)
	decoder := yaml.NewDecoder(r)
	var aliases yamlsize.Aliases
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			s.Problems = append(s.Problems, fmt.Sprintf("%s: %s. If it is a template, render it first.", name, err))
			break
		}
		s.addDocument(name, document.Content[0], &aliases)
	}
	if s.Seen == seen && len(s.Problems) == problems {
		s.Skipped++
		return false
	}
	s.Files++
	if len(s.Problems) > problems {
		s.Unreadable++
	}
	return true
}

// addDocument reads one object, or a list of them.
func (s *Set) addDocument(file string, node *yaml.Node, aliases *yamlsize.Aliases) {
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			s.addDocument(file, item, aliases)
		}
		return
	}
	apiVersion, kind := field(node, "apiVersion").Value, field(node, "kind").Value
	if apiVersion == "" || kind == "" {
		return
	}
	group, _, _ := strings.Cut(apiVersion, "/")
	// An empty list is an answer too, and counts as one object.
	if items := field(node, "items"); strings.HasSuffix(kind, "List") && len(items.Content) > 0 {
		s.addDocument(file, items, aliases)
		return
	}
	s.Seen++
	if group == "apiextensions.crossplane.io" && kind == "Composition" {
		s.Compositions++
	}
	object, isIAM, err := readObject(group, kind, node, aliases)
	switch {
	case err != nil:
		s.Problems = append(s.Problems, fmt.Sprintf("%s: the %s at line %d: %s", file, kind, node.Line, err))
	case isIAM:
		object.File = file
		s.Objects = append(s.Objects, object)
	}
}

// field returns a mapping's value for a key, or an empty node.
func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}
