package logfile

import (
	"encoding/binary"
	"math/bits"
)

// The functions here check JSON's grammar in full without building anything. Each takes the text and an index, and
// returns the index after what it read, or else the index at which it failed.

// verdict says how a check ended.
type verdict uint8

const (
	whole     verdict = iota
	cutShort          // the text ended, and was sound so far
	malformed         // at the index returned
	tooDeep
	tooLarge
	atList // an object was left at the start of its list of records
)

func failAt(b []byte, i int) (int, verdict) {
	if i >= len(b) {
		return len(b), cutShort
	}
	return i, malformed
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(b []byte, i int) int {
	for i < len(b) && isSpace(b[i]) {
		i++
	}
	return i
}

// skipPlain passes over the bytes of a string that stand for themselves, eight at a time. It stops at a quote, a
// backslash, a control character or a byte that is not ASCII, and may stop early near the end of b.
func skipPlain(b []byte, i int) int {
	const each = 0x0101010101010101
	for ; i < len(b)-7; i += 8 {
		// Flipping bit 1 moves the quote next to the control characters, so one subtraction borrows for them all.
		x := binary.LittleEndian.Uint64(b[i : i+8])
		if marks := (((x ^ each*2) - each*0x21) | ((x ^ each*'\\') - each)) & (each * 0x80); marks != 0 {
			return i + bits.TrailingZeros64(marks)>>3
		}
	}
	return i
}

// skipString starts after the opening quote.
func skipString(b []byte, i int) (int, verdict) {
	for {
		switch i = skipPlain(b, i); {
		case i >= len(b) || b[i] < ' ':
			return failAt(b, i)
		case b[i] == '"':
			return i + 1, whole
		case b[i] != '\\':
			i++
		default:
			var v verdict
			if i, v = skipEscape(b, i+1); v != whole {
				return i, v
			}
		}
	}
}

func skipEscape(b []byte, i int) (int, verdict) {
	if i >= len(b) {
		return failAt(b, i)
	}
	switch b[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1, whole
	case 'u':
		for n := i + 1; n <= i+4; n++ {
			if n >= len(b) || !isDigit(b[n]) && (b[n]|0x20 < 'a' || b[n]|0x20 > 'f') {
				return failAt(b, n)
			}
		}
		return i + 5, whole
	}
	return i, malformed
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func skipDigits(b []byte, i int) (int, verdict) {
	start := i
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	if i == start || i == len(b) { // more digits may follow the end of b
		return failAt(b, i)
	}
	return i, whole
}

func skipNumber(b []byte, i int) (int, verdict) {
	if b[i] == '-' {
		i++
	}
	end, v := skipDigits(b, i)
	if end > i+1 && b[i] == '0' {
		return i + 1, malformed
	}
	if v == whole && b[end] == '.' {
		end, v = skipDigits(b, end+1)
	}
	if v == whole && b[end]|0x20 == 'e' {
		if end++; end < len(b) && (b[end] == '+' || b[end] == '-') {
			end++
		}
		end, v = skipDigits(b, end)
	}
	return end, v
}

func skipWord(b []byte, i int, word string) (int, verdict) {
	for n := range len(word) {
		if i+n >= len(b) || b[i+n] != word[n] {
			return failAt(b, i+n)
		}
	}
	return i + len(word), whole
}

// skipValue reads any value, with room for that many more levels of nesting.
func skipValue(b []byte, i, room int) (int, verdict) {
	if i >= len(b) {
		return failAt(b, i)
	}
	switch b[i] {
	case '"':
		return skipString(b, i+1)
	case '{':
		return skipObject(b, i, room-1)
	case '[':
		return skipArray(b, i, room-1)
	case 't':
		return skipWord(b, i, "true")
	case 'f':
		return skipWord(b, i, "false")
	case 'n':
		return skipWord(b, i, "null")
	}
	return skipNumber(b, i)
}

func pairAt(b []byte, i int, first, second byte) bool {
	return i < len(b)-1 && binary.LittleEndian.Uint16(b[i:i+2]) == uint16(first)|uint16(second)<<8
}

// skipKey reads a member's name and its colon. It returns where the name ends and where the value starts.
func skipKey(b []byte, i int) (nameEnd, next int, v verdict) {
	if i >= len(b) || b[i] != '"' {
		next, v = failAt(b, i)
		return next, next, v
	}
	if nameEnd, v = skipString(b, i+1); v != whole {
		return nameEnd, nameEnd, v
	}
	if i = skipSpace(b, nameEnd); i >= len(b) || b[i] != ':' {
		next, v = failAt(b, i)
		return nameEnd, next, v
	}
	return nameEnd, skipSpace(b, i+1), whole
}

func skipObject(b []byte, i, room int) (int, verdict) {
	if room < 0 {
		return i, tooDeep
	}
	if i = skipSpace(b, i+1); i < len(b) && b[i] == '}' {
		return i + 1, whole
	}
	for {
		// Most members are "name":"text", with no space and no escape. Those take no call.
		var v verdict
		if end := skipPlain(b, i+1); pairAt(b, end, '"', ':') && b[i] == '"' {
			i = end + 2
		} else if _, i, v = skipKey(b, i); v != whole {
			return i, v
		}
		if i < len(b) && b[i] == '"' {
			end := skipPlain(b, i+1)
			if pairAt(b, end, '"', ',') && end+2 < len(b) && b[end+2] == '"' {
				i = end + 2
				continue
			}
			i, v = skipString(b, end)
		} else {
			i, v = skipValue(b, skipSpace(b, i), room)
		}
		if v != whole {
			return i, v
		}
		switch i = skipSpace(b, i); {
		case i < len(b) && b[i] == ',':
			i = skipSpace(b, i+1)
		case i < len(b) && b[i] == '}':
			return i + 1, whole
		default:
			return failAt(b, i)
		}
	}
}

func skipArray(b []byte, i, room int) (int, verdict) {
	if room < 0 {
		return i, tooDeep
	}
	if i = skipSpace(b, i+1); i < len(b) && b[i] == ']' {
		return i + 1, whole
	}
	for {
		var v verdict
		if i, v = skipValue(b, i, room); v != whole {
			return i, v
		}
		switch i = skipSpace(b, i); {
		case i < len(b) && b[i] == ',':
			i = skipSpace(b, i+1)
		case i < len(b) && b[i] == ']':
			return i + 1, whole
		default:
			return failAt(b, i)
		}
	}
}
