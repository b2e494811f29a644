package history

// Split cuts a list between each two neighbours for which apart is true.
func Split[T any](items []T, apart func(a, b T) bool) [][]T {
	var parts [][]T
	start := 0
	for i := range items {
		if i+1 == len(items) || apart(items[i], items[i+1]) {
			parts, start = append(parts, items[start:i+1:i+1]), i+1
		}
	}
	return parts
}
