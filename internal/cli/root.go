// Package cli is the holdfast command. Results go to standard output, and progress and warnings to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
)

// version is set by the release build.
var version string

// errReached ends a command that ran and has already said what it found, with exit status 1.
var errReached = errors.New("reached")

// Main runs the command on the process's own arguments and streams, and returns its exit status. Ctrl-C is not caught,
// so it also ends a wait at a prompt. Every command can be run again from wherever it stopped.
func Main() int {
	return Run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr, time.Now)
}

// Run returns 0 when the command ran, 1 when it found what it was asked to fail on, and 2 for a wrong call, unreadable
// input, or output that could not be written.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer, now func() time.Time) int {
	a := &app{now: now, stdout: &checkedWriter{w: stdout}}
	root := a.root()
	root.SetArgs(append([]string{}, args...)) // never nil, for which cobra would read the process's own
	root.SetIn(stdin)
	root.SetOut(a.stdout)
	root.SetErr(stderr)

	err := root.ExecuteContext(ctx)
	reached := errors.Is(err, errReached)
	if reached {
		err = nil
	}
	if lost := a.stdout.err; lost != nil && !errors.Is(err, lost) {
		err = errors.Join(err, lost)
	}
	switch {
	case err != nil:
		_, _ = fmt.Fprintln(stderr, "holdfast:", finding.Printable(err.Error()))
		return 2
	case reached:
		return 1
	default:
		return 0
	}
}

// app is what all commands share.
type app struct {
	settingsPath string
	settings     *settings.Settings
	now          func() time.Time
	stdout       *checkedWriter
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "holdfast",
		Short: "Find the permissions that deployments took away",
		Long: "Holdfast reads CloudTrail and EKS audit logs, and says what permission was lost, who took it, why, " +
			"and how to fix it.",
		Example: `  holdfast scan ./cloudtrail
  holdfast scan --event-history --since 24h
  holdfast findings`,
		Version:           releaseName(),
		PersistentPreRunE: a.prepare,
		SilenceUsage:      true,
		SilenceErrors:     true,
	}
	root.PersistentFlags().StringVar(&a.settingsPath, "settings", "",
		"settings `file` (default $HOLDFAST_SETTINGS, or ./holdfast.yaml if it exists)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(
		a.scan(), a.why(), a.history(), a.changes(), a.check(), a.hazards(), a.snapshot(),
		a.findings(), a.dismiss(), a.mute(), a.unmute(), a.mutes(),
		a.restore(), a.pause(true), a.pause(false),
		a.importLogs(), a.redrive(), a.doctor(),
	)
	return root
}

// prepare loads the settings, and reads the names that only they explain.
func (a *app) prepare(cmd *cobra.Command, _ []string) error {
	loaded, err := settingsfile.Load(a.settingsPath)
	if err != nil {
		return err
	}
	a.settings = loaded
	for _, warning := range loaded.Warnings() {
		warn(cmd, warning)
	}
	return a.resolveAccountFlag(cmd)
}

// releaseName is the version that the build stamped or, after a plain `go install`, the module's.
func releaseName() string {
	info, hasInfo := debug.ReadBuildInfo()
	if version == "" && hasInfo {
		return info.Main.Version
	}
	return version
}
