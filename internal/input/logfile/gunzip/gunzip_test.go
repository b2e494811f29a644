package gunzip

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	klauspost "github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"
)

func pack(data []byte, level int, header gzip.Header) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, level)
	w.Header = header
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

var shared Reader // reused, as in a scan, so that state left by one stream would show in the next

func unpack(src io.Reader) ([]byte, error) {
	shared.Reset(src)
	return io.ReadAll(&shared)
}

// text mixes noise, skewed letters that need long codes, and repeats at every distance.
func text(seed uint64, size int) []byte {
	random, out := rand.New(rand.NewPCG(seed, 0)), []byte{0}
	for len(out) < size {
		kind, distance := random.IntN(4), 1+random.IntN(min(len(out), 1<<random.IntN(16)))
		for range random.IntN(400) {
			out = append(out, [...]byte{byte(random.Uint32()), byte(random.ExpFloat64() * 4), out[len(out)-distance]}[min(kind+int(seed%2), 2)])
		}
	}
	return out[:size]
}

func TestReadsWhatGzipWrote(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var want, packed []byte
		for range rapid.IntRange(1, 3).Draw(t, "members") {
			data := text(rapid.Uint64().Draw(t, "seed"), rapid.SampledFrom([]int{0, 1, 40, 3000, 70_000, 300_000}).Draw(t, "size"))
			header := rapid.SampledFrom([]gzip.Header{{}, {Name: "a.json", Comment: "b", Extra: []byte("cd")}}).Draw(t, "header")
			packed = slices.Concat(packed, pack(data, rapid.IntRange(gzip.HuffmanOnly, 6).Draw(t, "level"), header),
				[]byte(rapid.SampledFrom([]string{"", "\r\n", "\x00\x00\x00"}).Draw(t, "padding")))
			want = append(want, data...)
		}
		src := io.Reader(bytes.NewReader(packed))
		if rapid.Bool().Draw(t, "slow source") {
			src = iotest.DataErrReader(iotest.OneByteReader(src))
		}
		if got, err := unpack(src); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %d bytes and %v, want the %d that were packed", len(got), err, len(want))
		}
	})
}

func TestEveryCutGivesAPrefixAndAnError(t *testing.T) {
	data := text(1, 3000)
	for _, level := range []int{gzip.NoCompression, gzip.HuffmanOnly, gzip.BestCompression} {
		packed := pack(data, level, gzip.Header{Name: "a"})
		for cut := range packed {
			got, err := unpack(bytes.NewReader(packed[:cut]))
			if !errors.Is(err, io.ErrUnexpectedEOF) || !bytes.HasPrefix(data, got) {
				t.Fatalf("level %d, cut at %d: got %d bytes and %v", level, cut, len(got), err)
			}
		}
	}
}

func TestNoFlippedBitChangesTheDataUnnoticed(t *testing.T) {
	data := text(3, 2000)
	packed := pack(data, gzip.DefaultCompression, gzip.Header{})
	for bit := range 8 * len(packed) {
		damaged := slices.Clone(packed)
		damaged[bit/8] ^= 1 << (bit % 8)
		if got, err := unpack(bytes.NewReader(damaged)); err == nil && !bytes.Equal(got, data) {
			t.Fatalf("bit %d changed the data with no error", bit)
		}
	}
}

func TestPassesOnTheSourcesError(t *testing.T) {
	packed, broken := pack(text(1, 3000), gzip.DefaultCompression, gzip.Header{}), errors.New("connection reset")
	for _, cut := range []int{0, 100, len(packed)} {
		if _, err := unpack(io.MultiReader(bytes.NewReader(packed[:cut]), iotest.ErrReader(broken))); !errors.Is(err, broken) {
			t.Errorf("after %d bytes: got %v", cut, err)
		}
	}
}

// FuzzRead gives both decoders a bare deflate stream, since a fuzzer would never get a checksum right.
func FuzzRead(f *testing.F) {
	for level := gzip.HuffmanOnly; level <= 2; level++ {
		f.Add(pack(text(1, 600), level, gzip.Header{})[10:])
		f.Add(pack([]byte("abcabcabcabc"), level, gzip.Header{})[10:])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		packed := append([]byte(Magic+"\x08\x00\x00\x00\x00\x00\x00\x00"), body...)
		standard, _ := gzip.NewReader(bytes.NewReader(packed))
		standard.Multistream(false)
		want, wantErr := io.ReadAll(standard)
		got, err := unpack(bytes.NewReader(packed))
		n, decoded := min(len(got), len(want)), wantErr == nil || errors.Is(wantErr, gzip.ErrChecksum)
		if !bytes.Equal(got[:n], want[:n]) || decoded && len(got) < len(want) || err == nil && wantErr != nil {
			t.Fatalf("got %d bytes and %v; compress/gzip gives %d and %v", len(got), err, len(want), wantErr)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	var data []byte
	for random := rand.New(rand.NewPCG(1, 0)); len(data) < 4<<20; {
		data = fmt.Appendf(data, `{"eventVersion":"1.10","eventID":"%x","userIdentity":{"type":"AssumedRole","arn":`+
			`"arn:aws:sts::123456789012:assumed-role/app-%d/session"},"awsRegion":"us-east-1"},`, random.Uint64(), random.IntN(500))
	}
	packed := pack(data, gzip.DefaultCompression, gzip.Header{})
	for name, open := range map[string]func(io.Reader) io.Reader{
		"gunzip":    func(r io.Reader) io.Reader { shared.Reset(r); return &shared },
		"klauspost": func(r io.Reader) io.Reader { z, _ := klauspost.NewReader(r); return z },
		"standard":  func(r io.Reader) io.Reader { z, _ := gzip.NewReader(r); return z },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := io.Copy(io.Discard, open(bytes.NewReader(packed))); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
