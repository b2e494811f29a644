// Command corpus writes a trail's bucket tree for benchmarks: a week of invented records, the same for every run.
// One record in a hundred is an attach or a detach, one in fifty is a denial, and exactly ten roles flap.
//
//	go run ./tools/corpus [-records N] [-seed N] DIR
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"
)

func main() {
	log.SetFlags(0)
	records := flag.Int("records", 500_000, "how many records to write")
	seed := flag.Uint64("seed", 1, "the seed of every choice")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: corpus [-records N] [-seed N] DIR")
	}
	if err := write(flag.Arg(0), *records, *seed); err != nil {
		log.Fatal(err)
	}
}

func write(dir string, total int, seed uint64) error {
	if total < minRecords {
		return fmt.Errorf("the flaps need at least %d records", minRecords)
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	sizes := []int{4, 25, 100, 400, 800} // records in a file
	random := rand.New(rand.NewPCG(seed, 0))
	for next := 0; next < total; {
		from := next
		to := min(total, from+sizes[random.IntN(len(sizes))])
		// Each file has its own source of chance, so the order in which they are written changes nothing.
		g := generator{rand.New(rand.NewPCG(seed, uint64(to))), total}
		group.Go(func() error { return g.writeFile(dir, from, to) })
		next = to
	}
	return group.Wait()
}

// writeFile writes the records with some numbers: from the first, up to and without the last.
func (g generator) writeFile(root string, from, to int) error {
	var records []string
	for n := from; n < to; n++ {
		records = append(records, g.record(n))
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := fmt.Fprintf(w, `{"Records":[%s]}`, strings.Join(records, ","))
	if err := errors.Join(err, w.Close()); err != nil {
		return err
	}
	dir := filepath.Join(root, "AWSLogs", account, "CloudTrail", region, g.timeOf(to-1).Format("2006/01/02"))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	name := fmt.Sprintf("%s_CloudTrail_%s_%09d.json.gz", account, region, from)
	return os.WriteFile(filepath.Join(dir, name), packed.Bytes(), 0o644)
}
