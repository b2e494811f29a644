package gunzip

import "slices"

// block reads the header of the next block.
func (z *Reader) block() error {
	if z.final {
		return z.trailer()
	}
	z.final, z.step = z.take(1) == 1, (*Reader).compressed
	switch z.take(2) {
	case 0:
		z.align()
		if z.stored, z.step = z.take(16), (*Reader).uncompressed; z.take(16) != z.stored^0xffff {
			return z.fail("wrong block length")
		}
	case 1:
		z.literals.build(fixedLengths, literalBits, literalEntry)
		z.distances.build(slices.Repeat([]uint8{5}, 32), distanceBits, distanceEntry)
	case 2:
		if !z.readCodes() {
			return z.fail("invalid Huffman code")
		}
	default:
		return z.fail("invalid block type")
	}
	return z.overrun()
}

var fixedLengths = slices.Concat(slices.Repeat([]uint8{8}, 144), slices.Repeat([]uint8{9}, 112),
	slices.Repeat([]uint8{7}, 24), slices.Repeat([]uint8{8}, 8))

// readCodes reads a block's own two codes, whose lengths are written in a third.
func (z *Reader) readCodes() bool {
	literals, distances, given := z.take(5)+257, z.take(5)+1, z.take(4)+4
	var codeLengths [19]uint8
	for _, symbol := range []uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:given] {
		codeLengths[symbol] = uint8(z.take(3) & 7)
	}
	if literals > 286 || distances > 30 || !z.distances.build(codeLengths[:], distanceBits, plainEntry) {
		return false
	}
	lengths := make([]uint8, 0, 512)
	for uint(len(lengths)) < literals+distances {
		z.fill()
		e := z.distances[load(&z.in, z.bit)%(1<<distanceBits)]
		z.take(e.width())
		length, times := uint8(e.base()&0xff), uint(1)
		switch {
		case e&isInvalid != 0, length == 16 && len(lengths) == 0:
			return false
		case length == 16:
			length, times = lengths[len(lengths)-1], 3+z.take(2)
		case length == 17:
			length, times = 0, 3+z.take(3)
		case length == 18:
			length, times = 0, 11+z.take(7)
		}
		for range times {
			lengths = append(lengths, length)
		}
	}
	return uint(len(lengths)) == literals+distances && z.literals.build(lengths[:literals], literalBits, literalEntry) &&
		z.distances.build(lengths[literals:], distanceBits, distanceEntry)
}

func (z *Reader) uncompressed() error {
	if z.stored == 0 {
		return z.block()
	}
	z.fill()
	next := z.bit / 8
	n := uint(copy(z.out[z.written:outSize], z.in[next:min(z.end, next+z.stored)]))
	z.written, z.stored, z.bit = z.written+n, z.stored-n, z.bit+8*max(n, 1) // with nothing left, this overruns
	return z.overrun()
}

// compressed decodes as much of a block as the buffers allow.
func (z *Reader) compressed() error {
	z.fill()
	// Near the end of the source it takes one turn at a time, so that one which ran past the end can be undone.
	before := z.written
	last := z.decode(8 * (z.end - min(z.end, inMargin)))
	if err := z.overrun(); err != nil {
		z.written = before
		return err
	}
	switch {
	case last&isInvalid != 0:
		return corrupt("invalid code or distance")
	case last&isEnd != 0:
		z.step = (*Reader).block
	}
	return nil
}

// decode takes one turn, and more until it passes a bit of the input or fills the output. It returns the entry that
// ended the block, if one did. Each lookup uses bits that are already loaded, so that the next load overlaps it.
func (z *Reader) decode(bitLimit uint) entry {
	bit, written := z.bit, z.written
	bits := load(&z.in, bit)
	e := z.literals[bits%(1<<literalBits)]
	for {
		switch {
		case e&isLiteral != 0: // 57 bits hold three literals and the lookup after them
			z.out[written%outSize], written = byte(e>>16), written+1
			bits, bit = bits>>e.width(), bit+e.width()
			if e = z.literals[bits%(1<<literalBits)]; e&isLiteral != 0 {
				z.out[written%outSize], written = byte(e>>16), written+1
				bits, bit = bits>>e.width(), bit+e.width()
				if e = z.literals[bits%(1<<literalBits)]; e&isLiteral != 0 {
					z.out[written%outSize], written = byte(e>>16), written+1
					bits, bit = bits>>e.width(), bit+e.width()
					e = z.literals[bits%(1<<literalBits)]
				}
			}
		case e&(isLink|isEnd|isInvalid) == 0:
			length := e.value(bits)
			bits, bit = bits>>e.width(), bit+e.width()
			d := z.distances[bits%(1<<distanceBits)]
			if bits = load(&z.in, bit); d&isLink != 0 {
				d = z.distances.follow(d, bits, distanceBits)
			}
			distance := d.value(bits)
			bits, bit = bits>>d.width(), bit+d.width()
			if e = z.literals[bits%(1<<literalBits)]; d&isInvalid != 0 || distance > written-z.floor {
				z.bit, z.written = bit, written
				return isInvalid
			}
			to := written
			if written += length; distance < 16 {
				for ; to < written; to++ {
					z.out[to%outSize] = z.out[(to-distance)%outSize]
				}
			}
			for ; to < written; to += 32 { // what this writes past the match is overwritten later
				i, j := to%outSize, (to-distance)%outSize
				chunk := [16]byte(z.out[j : j+16])
				*(*[16]byte)(z.out[i : i+16]) = chunk
				chunk = [16]byte(z.out[j+16 : j+32])
				*(*[16]byte)(z.out[i+16 : i+32]) = chunk
			}
		case e&isLink != 0:
			e = z.literals.follow(e, bits, literalBits)
			continue
		default:
			z.bit, z.written = bit+e.width(), written
			return e
		}
		if bit >= bitLimit || written >= outSize-outMargin {
			z.bit, z.written = bit, written
			return 0
		}
		bits = load(&z.in, bit)
	}
}
