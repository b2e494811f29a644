// Package yamlsize measures what a YAML document grows to once its aliases are written out, so that a reader can refuse
// it first. Nine aliases to a list of nine aliases, and so on, make gigabytes of a few lines. The library's own guard
// counts nodes, and so lets a long text through.
package yamlsize

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// MostAliased is how many bytes the aliases of one file may stand for. A template and a ConfigMap have at most 1 MiB in
// all.
const MostAliased = 4 << 20

// overhead is about the indentation and punctuation around a value.
const overhead = 8

// Room is how many bytes are left.
type Room int

// Take takes a node's size, with every alias replaced by what it stands for. If the room runs out it stops, even in an
// alias that contains itself, and returns the line at which it did.
func (r *Room) Take(node *yaml.Node) (line int, fits bool) {
	*r -= Room(overhead + len(node.Value))
	if *r < 0 {
		return node.Line, false
	}
	if node.Kind == yaml.AliasNode {
		_, fits = r.Take(node.Alias)
		return node.Line, fits
	}
	for _, child := range node.Content {
		if line, fits := r.Take(child); !fits {
			return line, false
		}
	}
	return node.Line, true
}

// Aliases adds up what the aliases of one file stand for. An anchor outlasts its document, so one value serves all the
// documents of a stream. The zero value is ready for use.
type Aliases struct{ taken Room }

// Add counts the aliases in a node, and fails once they come to more than MostAliased.
func (a *Aliases) Add(node *yaml.Node) error {
	if node.Kind == yaml.AliasNode {
		room := MostAliased - a.taken
		_, fits := room.Take(node)
		a.taken = MostAliased - room
		if !fits {
			return fmt.Errorf("line %d: its YAML aliases stand for more than the limit of %d MiB", node.Line, MostAliased>>20)
		}
	}
	for _, child := range node.Content {
		if err := a.Add(child); err != nil {
			return err
		}
	}
	return nil
}
