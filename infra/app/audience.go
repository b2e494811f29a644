package main

import (
	"errors"
	"fmt"

	"holdfast/internal/core/settings"
)

// requireAudience refuses settings whose alerts or alarms would reach nobody. Such a deployment succeeds and looks
// healthy, and its owner takes the silence for good news.
//
// The settings file's own validation does not do this, since the CLI reads the same file and needs no audience.
func requireAudience(s *settings.Settings) error {
	if s.TopicIsEnough {
		return nil
	}
	var errs []error
	for _, silence := range s.Silences() {
		errs = append(errs, fmt.Errorf("settings: %s. %s", silence.Problem(), silence.Fix()))
	}
	return errors.Join(errs...)
}
