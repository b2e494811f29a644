package logfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// unzip reads a stream to its end. Tests reuse one reader, as a scan does, so that state left by a stream would show.
func unzip(z *gzipReader, src io.Reader) (string, error) {
	z.reset(src)
	text, err := io.ReadAll(z)
	return string(text), err
}

func TestPaddingBetweenGzipMembersIsSkipped(t *testing.T) {
	var z gzipReader
	packed := zip("a") + "\r\n" + zip("") + zip("b") + "\x00\x00\x00"
	for _, src := range []io.Reader{strings.NewReader(packed), iotest.OneByteReader(strings.NewReader(packed))} {
		if got, err := unzip(&z, src); got != "ab" || err != nil {
			t.Errorf("got %q and %v", got, err)
		}
	}
}

func TestEveryCutOfGzipGivesAPrefixAndAnError(t *testing.T) {
	var z gzipReader
	text := forms()["lookup-events"]
	packed := zip(text)
	for cut := 1; cut < len(packed); cut++ {
		got, err := unzip(&z, strings.NewReader(packed[:cut]))
		if !errors.Is(err, io.ErrUnexpectedEOF) || !strings.HasPrefix(text, got) {
			t.Fatalf("cut at %d: got %d bytes and %v", cut, len(got), err)
		}
	}
}

func TestEveryFlippedBitOfGzipIsHarmlessOrNamed(t *testing.T) {
	var z gzipReader
	text := forms()["lookup-events"]
	packed := []byte(zip(text))
	for bit := range 8 * len(packed) {
		damaged := slices.Clone(packed)
		damaged[bit/8] ^= 1 << (bit % 8)
		got, err := unzip(&z, bytes.NewReader(damaged))
		harmless := err == nil && got == text
		if !harmless && !errors.Is(err, errCorrupt) && !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("bit %d gave %d bytes and %v", bit, len(got), err)
		}
	}
}

func TestTextAfterGzipIsNamed(t *testing.T) {
	got, err := unzip(new(gzipReader), strings.NewReader(zip("a")+"Connection closed"))
	if got != "a" || err == nil || err.Error() != "the compressed data is corrupt (no gzip header)" {
		t.Errorf("got %q and %v", got, err)
	}
}

func TestGzipPassesOnTheSourcesError(t *testing.T) {
	packed, broken := zip(forms()["lookup-events"]), errors.New("connection reset")
	for _, cut := range []int{0, 5, 100, len(packed)} {
		src := io.MultiReader(strings.NewReader(packed[:cut]), iotest.ErrReader(broken))
		if _, err := unzip(new(gzipReader), src); !errors.Is(err, broken) {
			t.Errorf("after %d bytes: got %v", cut, err)
		}
	}
}
