package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"holdfast/internal/aws/pause"
)

// pause makes the command that moves the pause switch one way.
func (a *app) pause(paused bool) *cobra.Command {
	var d deployed
	name, short, done := "resume", "Let automatic restore run again", "Automatic restore is running. What it refused while paused stays refused."
	if paused {
		name, short, done = "pause", "Stop automatic restore, with no deploy", "Automatic restore is paused."
	}
	cmd := &cobra.Command{Use: name, Short: short, Example: "  holdfast " + name + " --profile audit", Args: cobra.NoArgs}
	d.bind(cmd, nil)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := d.config(cmd.Context())
		if err != nil {
			return err
		}
		if err := pause.New(cfg, a.settings.PauseParameter()).Set(cmd.Context(), paused); err != nil {
			return errors.Join(err, fmt.Errorf("the switch %s exists only where restore is on", a.settings.PauseParameter()))
		}
		say(cmd, done)
		return nil
	}
	return cmd
}
