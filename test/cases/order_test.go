package cases_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// batch is a trail file or a subscription payload: a list of records under one key, and the fields around it.
type batch struct {
	fields  map[string]json.RawMessage
	key     string
	records []json.RawMessage
}

func readBatches(t *testing.T, folder string) []batch {
	t.Helper()
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	var batches []batch
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		b := batch{key: "Records"}
		if err := json.Unmarshal(data, &b.fields); err != nil {
			t.Fatal(err)
		}
		if b.fields[b.key] == nil {
			b.key = "logEvents"
		}
		if err := json.Unmarshal(b.fields[b.key], &b.records); err != nil {
			t.Fatal(err)
		}
		batches = append(batches, b)
	}
	return batches
}

// scramble repeats some of the records, shuffles them, and deals them into files.
func (b batch) scramble(t *rapid.T) [][]byte {
	repeats := rapid.SliceOfN(rapid.SampledFrom(b.records), 0, len(b.records)).Draw(t, "repeats")
	records := rapid.Permutation(slices.Concat(b.records, repeats)).Draw(t, "order")
	var files [][]byte
	for len(records) > 0 {
		size := rapid.IntRange(1, len(records)).Draw(t, "size")
		fields := maps.Clone(b.fields)
		var err error
		fields[b.key], err = json.Marshal(records[:size])
		if err != nil {
			t.Fatal(err)
		}
		data, err := json.Marshal(fields)
		if err != nil {
			t.Fatal(err)
		}
		files, records = append(files, data), records[size:]
	}
	return files
}

// writeScrambled writes the batches to a folder, in files of any size and order.
func writeScrambled(rt *rapid.T, folder string, batches []batch) {
	var files [][]byte
	for _, b := range batches {
		files = append(files, b.scramble(rt)...)
	}
	for i, data := range rapid.Permutation(files).Draw(rt, "files") {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%03d.json", i)), data, 0o600); err != nil {
			rt.Fatal(err)
		}
	}
}

func TestOrderRepeatsAndBatchesChangeNoFinding(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "8", "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue { // the command line wins
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, c := range all(t) {
		t.Run(c.Name, func(t *testing.T) {
			want, err := judge(t.Context(), c.Input, c.Watch)
			if err != nil {
				t.Fatal(err)
			}
			batches := readBatches(t, c.Input)
			rapid.Check(t, func(rt *rapid.T) {
				folder := t.TempDir()
				writeScrambled(rt, folder, batches)
				got, err := judge(t.Context(), folder, c.Watch)
				if err != nil {
					rt.Fatal(err)
				}
				if diff := cmp.Diff(want, got); diff != "" {
					rt.Fatalf("findings (-in order +scrambled):\n%s", diff)
				}
			})
		})
	}
}
