package release

import (
	"testing"

	"holdfast/test/manual"
)

func (u unpacked) testManual(t *testing.T) {
	checkout := inRepository(t, ".")
	for _, name := range manual.Files(t, checkout) {
		if read(t, u.dir, name) != read(t, checkout, name) {
			t.Errorf("%s differs from the repository's", name)
		}
	}
}

func (u unpacked) testLinks(t *testing.T) { manual.CheckLinks(t, u.dir) }
