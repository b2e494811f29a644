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

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"
)

func main() {
	log.SetFlags(0)
	records, seed := flag.Int("records", 500_000, "how many records to write"), flag.Uint64("seed", 1, "the seed of every choice")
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
	sizes, random := []int{4, 25, 100, 400, 800}, rand.New(rand.NewPCG(seed, 0))
	for first := 0; first < total; {
		from, to := first, min(total, first+sizes[random.IntN(len(sizes))])
		g := generator{rand.New(rand.NewPCG(seed, uint64(to))), total}
		group.Go(func() error { return g.writeFile(dir, from, to) })
		first = to
	}
	return group.Wait()
}

func (g generator) writeFile(dir string, from, to int) error {
	text := []byte(`{"Records":[`)
	for n := from; n < to; n++ {
		text = append(append(text, g.record(n)...), ',')
	}
	text = append(text[:len(text)-1], "]}"...)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(text)
	dir = filepath.Join(dir, "AWSLogs", account, "CloudTrail", region, g.timeOf(to-1).Format("2006/01/02"))
	if err := errors.Join(err, w.Close(), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s_CloudTrail_%s_%09d.json.gz", account, region, from)), packed.Bytes(), 0o644)
}
