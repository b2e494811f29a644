package cli

import (
	"encoding/json"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// textDiff gives the lines of a unified diff from one policy text to another. Both are laid out alike first, so that
// only a difference in content shows.
func textDiff(now, after string) []string {
	unified := diff.Diff("now", laidOut(now), "after the rollback", laidOut(after))
	_, body, _ := strings.Cut(strings.TrimSuffix(string(unified), "\n"), "\n") // past the line that names diff(1)
	return strings.Split(body, "\n")
}

// laidOut prints JSON with its members in order and one value to a line. Any other text stays as it is.
func laidOut(text string) []byte {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return []byte(text + "\n")
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return []byte(out.String())
}
