package logfile

type layout struct{}

func findHeader([]byte) (layout, bool) { return layout{}, false }

func (r *Reader) readCSV(layout) error { return ErrNotALog }
