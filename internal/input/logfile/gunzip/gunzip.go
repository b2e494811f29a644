// Package gunzip reads gzip streams (RFC 1951 and 1952). Unpacking is most of a scan's work, and the decoders in the
// standard library and klauspost/compress take their input a byte at a time. This one owns both of its buffers, so it
// can load 64 bits and copy 32 bytes at once; BenchmarkRead compares them, and a fuzz test holds it to the first.
package gunzip

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
)

// Magic is how a gzip stream starts.
const Magic = "\x1f\x8b"

// ErrCorrupt marks damaged data. A stream that only ends early gives io.ErrUnexpectedEOF.
var ErrCorrupt = errors.New("the compressed data is corrupt")

func corrupt(what string) error { return fmt.Errorf("%w (%s)", ErrCorrupt, what) }

// The buffers' sizes are powers of two, so that masking an index shows the compiler that it is in range.
const (
	inSize   = 64 << 10
	outSize  = 256 << 10
	history  = 32 << 10 // how far back a match can reach
	inMargin = 32       // more than one turn of the decoder's loop can read
	// outMargin is more than one turn can write: the longest match, rounded up to whole copies.
	outMargin = 320
)

// Reader unpacks one gzip member after another. It is large, so keep one and Reset it.
type Reader struct {
	stream
	literals, distances table
	in                  [inSize + inMargin]byte
	out                 [outSize + outMargin]byte
}

// stream is the state of one input.
type stream struct {
	src    io.Reader
	srcErr error
	bit    uint // the next bit of in
	end    uint // bytes in in

	read, written uint // places in out
	floor         uint // where in out this member's data starts
	summed        uint // how much of out crc and size cover
	crc, size     uint32

	step   func(*Reader) error // what comes next in the stream
	final  bool                // this block is the member's last
	stored uint                // bytes left in a block that is not compressed
	err    error
}

// Reset starts on a new stream.
func (z *Reader) Reset(src io.Reader) { z.stream = stream{src: src, step: (*Reader).header} }

// Read gives all the data that comes before any damage, and then the error.
func (z *Reader) Read(p []byte) (int, error) {
	for z.read == z.written && z.err == nil {
		if z.written >= outSize-outMargin {
			z.sum()
			drop := z.written - history
			copy(z.out[:], z.out[drop:z.written])
			z.read, z.written, z.summed, z.floor = history, history, history, z.floor-min(z.floor, drop)
		}
		z.err = z.step(z)
	}
	if z.read == z.written {
		return 0, z.err
	}
	n := copy(p, z.out[z.read:z.written])
	z.read += uint(n)
	return n, nil
}

func (z *Reader) sum() {
	z.crc = crc32.Update(z.crc, crc32.IEEETable, z.out[z.summed:z.written])
	z.size += uint32(z.written - z.summed)
	z.summed = z.written
}

// fill makes sure of inMargin unread bytes, unless the source has ended.
func (z *Reader) fill() {
	next := z.bit / 8
	if z.srcErr != nil || next+inMargin <= z.end {
		return
	}
	z.end, z.bit = uint(copy(z.in[:], z.in[next:z.end])), z.bit%8
	for z.end < 2*inMargin && z.srcErr == nil {
		var n int
		n, z.srcErr = z.src.Read(z.in[z.end : inSize-inMargin])
		z.end += uint(n)
	}
	if z.srcErr != nil {
		clear(z.in[z.end:][:inMargin])
	}
}

// overrun is the error for having taken more bits than the source had.
func (z *Reader) overrun() error {
	switch {
	case z.bit <= 8*z.end:
		return nil
	case errors.Is(z.srcErr, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return z.srcErr
}

// load returns at least 57 bits, starting at one of in.
func load(in *[inSize + inMargin]byte, bit uint) uint64 {
	i := bit / 8 % inSize
	return binary.LittleEndian.Uint64(in[i:i+8]) >> (bit % 8)
}

// take consumes up to 32 bits. Past the end of the source it gives zeros, which overrun then reports.
func (z *Reader) take(n uint) uint {
	if z.overrun() != nil {
		return 0
	}
	z.fill()
	value := load(&z.in, z.bit) & (1<<n - 1)
	z.bit += n
	return uint(value)
}

func (z *Reader) align() { z.take(-z.bit % 8) }

func (z *Reader) header() error {
	const (
		start                                 = 0x088b1f // Magic, and the method "deflate"
		hasCRC, hasExtra, hasName, hasComment = 2, 4, 8, 16
	)
	if z.take(24) != start {
		return z.fail("no gzip header")
	}
	flags := z.take(8)
	z.take(32) // the time
	z.take(16) // the level and the system
	if flags&hasExtra != 0 {
		for range z.take(16) {
			z.take(8)
		}
	}
	for _, text := range []uint{hasName, hasComment} {
		for more := flags&text != 0; more; {
			more = z.take(8) != 0
		}
	}
	if flags&hasCRC != 0 { // it covers only what was just passed over
		z.take(16)
	}
	z.step, z.final, z.floor, z.crc, z.size = (*Reader).block, false, z.written, 0, 0
	return z.overrun()
}

// fail reports damage, unless it was seen in bits that the source did not have.
func (z *Reader) fail(what string) error {
	if err := z.overrun(); err != nil {
		return err
	}
	return corrupt(what)
}

func (z *Reader) trailer() error {
	z.sum()
	z.align()
	if crc, size := z.take(32), z.take(32); crc != uint(z.crc) || size != uint(z.size) {
		return z.fail("wrong checksum")
	}
	z.step = (*Reader).between
	return z.overrun()
}

// between passes over the padding and line breaks that some tools leave after a member.
func (z *Reader) between() error {
	for z.fill(); z.bit < 8*z.end; z.fill() {
		if c := z.in[z.bit/8]; c != 0 && c != '\n' && c != '\r' {
			return z.header()
		}
		z.bit += 8
	}
	return z.srcErr
}
