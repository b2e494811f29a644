package logfile

import (
	"encoding/binary"
	"math/bits"
)

// The functions here check JSON's grammar in full without building anything. Each takes the text and an index, and
// returns the index after what it read, or else the index at which it failed.

// status says how a check ended.
type status uint8

const (
	whole     status = iota // a complete value was read
	cutShort                // the text ended, and was sound so far
	malformed               // at the index returned
	tooDeep                 // for MaxDepth
	tooLarge                // for MaxRecord
	atList                  // an object was left at the start of its list of records
)

// failAt ends a check at an index: as cut short if the text ends there, and otherwise as malformed.
func failAt(b []byte, i int) (int, status) {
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
	const each = 0x0101010101010101 // multiplying a byte by it repeats the byte eight times
	for ; i < len(b)-7; i += 8 {
		// Each subtraction sets the top bit of the bytes that it looks for, and between them they set it for those
		// that are not ASCII. Flipping bit 1 turns the quote into 0x20, so the first finds it together with the control
		// characters. The second finds the backslash. This is one expression so that the compiler inlines the function.
		x := binary.LittleEndian.Uint64(b[i : i+8])
		if stops := (((x ^ each*2) - each*0x21) | ((x ^ each*'\\') - each)) & (each * 0x80); stops != 0 {
			return i + bits.TrailingZeros64(stops)>>3
		}
	}
	return i
}

// skipString starts after the opening quote.
func skipString(b []byte, i int) (int, status) {
	for {
		i = skipPlain(b, i)
		switch {
		case i >= len(b) || b[i] < ' ':
			return failAt(b, i)
		case b[i] == '"':
			return i + 1, whole
		case b[i] != '\\':
			i++
		default:
			var v status
			i, v = skipEscape(b, i+1)
			if v != whole {
				return i, v
			}
		}
	}
}

// skipEscape starts after the backslash.
func skipEscape(b []byte, i int) (int, status) {
	if i >= len(b) {
		return failAt(b, i)
	}
	switch b[i] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 1, whole
	case 'u':
		for n := i + 1; n <= i+4; n++ {
			if n >= len(b) || !isHexDigit(b[n]) {
				return failAt(b, n)
			}
		}
		return i + 5, whole
	}
	return i, malformed
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isHexDigit(c byte) bool { return isDigit(c) || 'a' <= c && c <= 'f' || 'A' <= c && c <= 'F' }

func skipDigits(b []byte, i int) (int, status) {
	start := i
	for i < len(b) && isDigit(b[i]) {
		i++
	}
	if i == start || i == len(b) { // more digits may follow the end of b
		return failAt(b, i)
	}
	return i, whole
}

func skipNumber(b []byte, i int) (int, status) {
	if b[i] == '-' {
		i++
	}
	end, v := skipDigits(b, i)
	if hasLeadingZero := end > i+1 && b[i] == '0'; hasLeadingZero {
		return i + 1, malformed
	}
	if v == whole && b[end] == '.' {
		end, v = skipDigits(b, end+1)
	}
	if v == whole && (b[end] == 'e' || b[end] == 'E') {
		end++
		if end < len(b) && (b[end] == '+' || b[end] == '-') {
			end++
		}
		end, v = skipDigits(b, end)
	}
	return end, v
}

func skipWord(b []byte, i int, word string) (int, status) {
	for n := range len(word) {
		if i+n >= len(b) || b[i+n] != word[n] {
			return failAt(b, i+n)
		}
	}
	return i + len(word), whole
}

// skipValue reads any value, with room for that many more levels of nesting.
func skipValue(b []byte, i, room int) (int, status) {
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

// isAt reports whether the text has a byte at an index.
func isAt(b []byte, i int, c byte) bool { return i < len(b) && b[i] == c }

// pairAt is isAt for two bytes in a row, with one comparison.
func pairAt(b []byte, i int, first, second byte) bool {
	return i < len(b)-1 && binary.LittleEndian.Uint16(b[i:i+2]) == uint16(first)|uint16(second)<<8
}

// skipKey reads a member's name and its colon. It returns where the name ends and where the value starts.
func skipKey(b []byte, i int) (nameEnd, next int, v status) {
	if !isAt(b, i, '"') {
		next, v = failAt(b, i)
		return next, next, v
	}
	nameEnd, v = skipString(b, i+1)
	if v != whole {
		return nameEnd, nameEnd, v
	}
	colon := skipSpace(b, nameEnd)
	if !isAt(b, colon, ':') {
		next, v = failAt(b, colon)
		return nameEnd, next, v
	}
	return nameEnd, skipSpace(b, colon+1), whole
}

// closeAt ends an object or an array, whose closing bracket must be at an index.
func closeAt(b []byte, i int, bracket byte) (int, status) {
	if isAt(b, i, bracket) {
		return i + 1, whole
	}
	return failAt(b, i)
}

// skipObject is where a scan spends most of the time that is not unpacking. Most members are "name":"text", with no
// space and no escape, so it reads those without a call.
func skipObject(b []byte, i, room int) (int, status) {
	if room < 0 {
		return i, tooDeep
	}
	i = skipSpace(b, i+1)
	if isAt(b, i, '}') {
		return i + 1, whole
	}
	for {
		v := whole
		nameEnd := skipPlain(b, i+1)
		if pairAt(b, nameEnd, '"', ':') && b[i] == '"' {
			i = nameEnd + 2
		} else {
			_, i, v = skipKey(b, i)
		}
		if v != whole {
			return i, v
		}

		if isAt(b, i, '"') {
			textEnd := skipPlain(b, i+1)
			if pairAt(b, textEnd, '"', ',') && isAt(b, textEnd+2, '"') {
				i = textEnd + 2
				continue
			}
			i, v = skipString(b, textEnd)
		} else {
			i, v = skipValue(b, skipSpace(b, i), room)
		}
		if v != whole {
			return i, v
		}

		i = skipSpace(b, i)
		if !isAt(b, i, ',') {
			return closeAt(b, i, '}')
		}
		i = skipSpace(b, i+1)
	}
}

func skipArray(b []byte, i, room int) (int, status) {
	if room < 0 {
		return i, tooDeep
	}
	i = skipSpace(b, i+1)
	if isAt(b, i, ']') {
		return i + 1, whole
	}
	for {
		end, v := skipValue(b, i, room)
		if v != whole {
			return end, v
		}
		i = skipSpace(b, end)
		if !isAt(b, i, ',') {
			return closeAt(b, i, ']')
		}
		i = skipSpace(b, i+1)
	}
}
