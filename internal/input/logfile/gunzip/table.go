package gunzip

import "math/bits"

// How many bits the first lookup in each table takes. A longer code takes a second.
const (
	literalBits  = 11
	distanceBits = 8
	longestCode  = 15
)

// entry is what a code stands for. From the lowest bit up it holds the width of the code with its extra bits (6 bits),
// two flags, the width of the code alone (6 bits), two more flags, and a base value.
type entry uint32

const (
	isEnd     entry = 1 << 6
	isInvalid entry = 1 << 7
	isLink    entry = 1 << 14 // the base is where the second lookup's part of the table starts
	isLiteral entry = 1 << 15
)

func (e entry) width() uint { return uint(e & 63) }

func (e entry) base() uint { return uint(e >> 16) }

// value adds the extra bits that follow the code to the base.
func (e entry) value(bits uint64) uint {
	return e.base() + uint(bits&(1<<e.width()-1)>>(e>>8&63))
}

func plainEntry(symbol entry) entry { return symbol << 16 }

// literalEntry describes a symbol of the code for literals and lengths.
func literalEntry(symbol entry) entry {
	switch n := symbol - 257; {
	case symbol < 256:
		return symbol<<16 | isLiteral
	case symbol == 256:
		return isEnd
	case n < 8:
		return (3 + n) << 16
	case n < 28:
		extra := n/4 - 1
		return (3+(4+n%4)<<extra)<<16 | extra
	case n == 28:
		return 258 << 16
	}
	return isInvalid
}

func distanceEntry(symbol entry) entry {
	switch {
	case symbol < 4:
		return (1 + symbol) << 16
	case symbol < 30:
		extra := symbol/2 - 1
		return (1+(2+symbol%2)<<extra)<<16 | extra
	}
	return isInvalid
}

// table maps the next bits of the input to an entry. It has room for a second part under every pair of long codes.
type table [1 << 13]entry

func (t *table) follow(link entry, bits uint64, first uint) entry {
	return t[(link.base()+uint(bits%(1<<longestCode)>>first))%uint(len(t))]
}

// build fills the table from each symbol's code length, and reports whether those make a code.
func (t *table) build(lengths []uint8, first uint8, describe func(symbol entry) entry) bool {
	var count, place [longestCode + 1]uint
	for _, length := range lengths {
		count[length]++
	}
	var code uint
	for length := 1; length <= longestCode; length++ {
		code, place[length] = code<<1+count[length], place[length-1]+count[length-1]
	}
	// Every bit pattern must be used, except in a code of no symbol, or of one with one bit.
	if used := uint(len(lengths)) - count[0]; code != 1<<longestCode && (used > 1 || used != count[1]) {
		return false
	}
	var sorted [288]entry
	for symbol, length := range lengths {
		sorted[place[length]] = entry(symbol)
		place[length]++
	}
	t[0] = isInvalid | 1
	free := entry(1) << first
	// Codes are handed out in order of length. A table that is right for those up to one length is right for the next
	// once it is doubled, so each of them is written only once.
	var pattern, size uint = 0, 1
	for _, symbol := range sorted[count[0]:len(lengths)] {
		length := lengths[symbol]
		for ; size < 1<<min(length, first); size *= 2 {
			copy(t[size:], t[:size])
		}
		e := describe(symbol) + entry(length)<<8 + entry(length)
		if length <= first {
			t[pattern] = e
		} else {
			link, partSize := &t[pattern%size], entry(1)<<(longestCode-first)
			if *link&isLink == 0 {
				*link, free = free<<16|isLink, free+partSize
			}
			for i := pattern >> first; i < uint(partSize); i += 1 << (length - first) {
				t[link.base()+i] = e
			}
		}
		// Codes are sent with their first bit lowest, so adding one carries downward.
		carry := uint(1) << bits.Len(pattern^(1<<length-1)) >> 1
		pattern = pattern&(carry-1) | carry
	}
	for ; size < 1<<first; size *= 2 {
		copy(t[size:], t[:size])
	}
	return true
}
