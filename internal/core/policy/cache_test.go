package policy

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestReadParsesATextOnce(t *testing.T) {
	policy := text(allow("s3:*", t.Name()))
	first := Read(policy)
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if again := Read(strings.Clone(policy)); again != first || again.Digest() == "" {
				t.Error("the text was parsed again")
			}
		})
	}
	readers.Wait()
}

func TestTheCacheIsBoundedAndKeepsWhatIsInUse(t *testing.T) {
	const perGeneration = 10
	c := &cache{limit: perGeneration * entryOverhead}
	c.put("in use", nil)
	for i := range 100 * perGeneration {
		c.put(fmt.Sprint(i), nil)
		if _, found := c.get("in use"); !found {
			t.Fatalf("it was dropped after %d other texts", i)
		}
		if n := len(c.young) + len(c.old); n > 2*perGeneration {
			t.Fatalf("the cache holds %d texts", n)
		}
	}
}

// BenchmarkWidePolicy reports the time for each resource of a policy, which should be about the same at both sizes.
func BenchmarkWidePolicy(b *testing.B) {
	for _, n := range []int{200, 2000} {
		var statements []string
		for i := range n {
			statements = append(statements, allow("s3:Get*", fmt.Sprintf("arn:aws:s3:::data-%d/prefix/*", i)))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				before, _ := Parse(text(statements...))
				after, _ := Parse(text(statements[1:]...))
				Compare(before, after)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/resource")
		})
	}
}
