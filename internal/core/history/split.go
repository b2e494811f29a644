package history

import "slices"

// Split cuts a list between each two neighbours for which apart is true. The parts share the list's memory.
func Split[T any](items []T, apart func(a, b T) bool) [][]T {
	var parts [][]T
	start := 0
	for end := 1; end <= len(items); end++ {
		if end == len(items) || apart(items[end-1], items[end]) {
			parts = append(parts, slices.Clip(items[start:end]))
			start = end
		}
	}
	return parts
}
