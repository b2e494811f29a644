package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
)

// chunkBytes leaves room in an item for base64 and for what stands beside the chunk.
const chunkBytes = 200 << 10

// A compressor takes most of a megabyte, so there is one.
var (
	compressing sync.Mutex
	compressor  = sync.OnceValue(func() *gzip.Writer { return gzip.NewWriter(nil) })
)

// pack compresses what is for the program and not for people, into chunks that each fit an item.
func pack[T any](value T) [][]byte {
	compressing.Lock()
	defer compressing.Unlock()
	var out bytes.Buffer
	compressor().Reset(&out)
	_ = json.NewEncoder(compressor()).Encode(value) // a buffer cannot fail
	_ = compressor().Close()
	return slices.Collect(slices.Chunk(out.Bytes(), chunkBytes))
}

func unpack[T any](chunks [][]byte, into *T) error {
	reader, err := gzip.NewReader(bytes.NewReader(bytes.Join(chunks, nil)))
	if err != nil {
		return err
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// chunkItem is one piece of packed data.
type chunkItem struct {
	header
	Data []byte `json:"data"`
}

func chunkKey(prefix string, n int) string { return fmt.Sprintf("%s#%03d", prefix, n) }
