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
	var count, next [longestCode + 1]uint
	for _, length := range lengths {
		count[length]++
	}
	var code uint
	for length := 1; length <= longestCode; length++ {
		next[length] = code << 1
		code = next[length] + count[length]
	}
	// Every bit pattern must be used, except in a code of no symbol, or of one with one bit.
	if used := uint(len(lengths)) - count[0]; code != 1<<longestCode && (used > 1 || used != count[1]) {
		return false
	}
	free := entry(1) << first
	for i := range free {
		t[i] = isInvalid | 1
	}
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		e := describe(entry(symbol)) + entry(length)<<8 + entry(length) //nolint:gosec // there are 288 symbols at most
		pattern := bits.Reverse(next[length]) >> (bits.UintSize - length)
		next[length]++
		part := t[:1<<first]
		if length > first {
			link, size := &part[pattern%(1<<first)], entry(1)<<(longestCode-first)
			if *link&isLink == 0 {
				*link, free = free<<16|isLink, free+size
			}
			part, pattern, length = t[link.base():][:size], pattern>>first, length-first
		}
		for i := pattern; i < uint(len(part)); i += 1 << length {
			part[i] = e
		}
	}
	return true
}
