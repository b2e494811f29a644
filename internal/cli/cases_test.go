package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestInputsAsPeopleHaveThem runs the cases in testdata/inputs: files in other tools' forms, and pasted errors.
func TestInputsAsPeopleHaveThem(t *testing.T) {
	expectations, err := filepath.Glob("testdata/inputs/*/expect.json")
	if err != nil || len(expectations) == 0 {
		t.Fatal("no cases: ", err)
	}
	for _, path := range expectations {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			var expect struct {
				Run     []string
				Outcome struct{ Kind, Names, Mentions []string }
			}
			text, _ := os.ReadFile(path)
			if err := json.Unmarshal(text, &expect); err != nil {
				t.Fatal(err)
			}
			input := filepath.Join(filepath.Dir(path), "input")
			args := []string{"scan", input}
			if expect.Run != nil {
				args = []string{"why", "-", "--from", filepath.Join(input, "trail.json")}
			}
			message, _ := os.ReadFile(filepath.Join(input, "message.txt"))
			var out bytes.Buffer
			Run(t.Context(), args, bytes.NewReader(message), &out, &out, time.Now)
			for _, words := range slices.Concat(expect.Outcome.Kind, expect.Outcome.Names, expect.Outcome.Mentions) {
				if !strings.Contains(out.String(), words) {
					t.Errorf("%q is not in:\n%s", words, &out)
				}
			}
		})
	}
}
