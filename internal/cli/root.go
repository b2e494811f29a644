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

// Run returns 0 when the command ran, 1 when it found what it was asked to fail on, and 2 for a wrong call or
// unreadable input.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer, now func() time.Time) int {
	a := &app{now: now}
	root := &cobra.Command{
		Use:     "holdfast",
		Short:   "Find the permissions that deployments took away",
		Long:    "Holdfast reads CloudTrail and EKS audit logs, and says what permission was lost, who took it, why, and how to fix it.",
		Example: "  holdfast scan ./cloudtrail\n  holdfast scan --event-history --since 24h\n  holdfast findings",
		Version: releaseName(),

		SilenceUsage: true, SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.settingsPath, "settings", "", "settings `file` (default $HOLDFAST_SETTINGS, or ./holdfast.yaml if it exists)")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee `%s --help`", err, cmd.CommandPath())
	})
	root.PersistentPreRunE = func(*cobra.Command, []string) (err error) {
		a.settings, err = settingsfile.Load(a.settingsPath)
		return err
	}
	root.AddCommand(a.scan(), a.why(), a.history(), a.findings(), a.dismiss(), a.restore(), a.pause(true), a.pause(false),
		a.importLogs(), a.redrive(), a.doctor())
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errReached):
		return 1
	default:
		_, _ = fmt.Fprintln(stderr, "holdfast:", finding.Printable(err.Error()))
		return 2
	}
}

// app is what all commands share.
type app struct {
	settingsPath string
	settings     *settings.Settings
	now          func() time.Time
}

func releaseName() string {
	if info, built := debug.ReadBuildInfo(); version == "" && built {
		return info.Main.Version
	}
	return version
}
