package settingsfile

import (
	"errors"
	"strings"

	"holdfast/internal/core/settings"
)

// CheckMute holds a mute from the command line to the rules for those in the file. Each fault starts with the flag
// that has its key's name.
func CheckMute(m settings.Mute) error {
	r := &reader{}
	r.validateMutes([]settings.Mute{m})
	var faults []error
	for _, fault := range r.faults {
		_, text, _ := strings.Cut(fault.Error(), "mutes[0]")
		if key, isOfKey := strings.CutPrefix(text, "."); isOfKey {
			faults = append(faults, errors.New("--"+key))
		} else {
			faults = append(faults, errors.New("a mute"+strings.TrimPrefix(text, ":")))
		}
	}
	return errors.Join(faults...)
}
