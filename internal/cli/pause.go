package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/pause"
)

// pause makes the command that moves the pause switch one way.
func (a *app) pause(paused bool) *cobra.Command {
	name, short := "resume", "Let automatic restore run again"
	done := "Automatic restore is running. What it refused while paused stays refused."
	if paused {
		name, short = "pause", "Stop automatic restore, with no deploy"
		done = "Automatic restore is paused."
	}
	cmd := &cobra.Command{Use: name, Short: short, Example: "  holdfast " + name + " --profile audit", Args: cobra.NoArgs}
	var d deployed
	d.bind(cmd, nil)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := d.config(cmd.Context())
		if err != nil {
			return err
		}
		parameter := a.settings.PauseParameter()
		err = pause.New(cfg, parameter).Set(cmd.Context(), paused)
		if errors.Is(err, pause.ErrNoSwitch) {
			return fmt.Errorf("%w\nthe switch %s exists only where restore is on", err, parameter)
		}
		if err != nil {
			return err
		}
		say(cmd, done)
		return nil
	}
	return cmd
}
