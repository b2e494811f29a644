package policy

// Series is the texts that one policy has had, by position. It answers which of them could allow all that some
// document does, without comparing that document with each. The zero value is empty.
type Series struct {
	allowed   *coverage
	positions map[permission][]int // the texts that have each folded Allow, in order
	all       []int
}

// Add appends a known text. Positions must rise.
func (s *Series) Add(position int, d *Document) {
	if s.allowed == nil {
		s.allowed = newCoverage(nil)
		s.positions = map[permission][]int{}
	}
	s.all = append(s.all, position)
	for _, p := range withEffect(effectAllow, d.permissions()) {
		p = p.folded()
		s.allowed.add(p)
		s.positions[p] = append(s.positions[p], position)
	}
}

// Candidates returns some sorted lists of positions. Every text that allows all that want does is in one of them.
// They are the texts that cover want's rarest permission, so the caller must still Compare each.
func (s *Series) Candidates(want *Document) [][]int {
	if want == nil || len(s.all) == 0 || want.hasPrincipals() { // the index does not compare conditions
		return [][]int{s.all}
	}
	best, fewest := [][]int{s.all}, len(s.all)
	for _, p := range withEffect(effectAllow, want.permissions()) {
		var lists [][]int
		count := 0
		for wider := range s.allowed.covering(p.folded()) {
			lists = append(lists, s.positions[wider])
			count += len(s.positions[wider])
		}
		if count < fewest {
			best, fewest = lists, count
		}
	}
	return best
}
