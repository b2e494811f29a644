package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
)

// checkedWriter is standard output. It remembers the first write that failed, so that Run can end any command with an
// error when its results were lost, and no command has to check each line that it prints.
type checkedWriter struct {
	w   io.Writer
	err error
}

func (c *checkedWriter) Write(p []byte) (int, error) {
	if c.err != nil { // output with a hole in it could pass for whole
		return 0, c.err
	}
	n, err := c.w.Write(p)
	if err != nil {
		c.err = fmt.Errorf("the output is incomplete: %w", err)
	}
	return n, c.err
}

// terminalOf returns the width of the terminal that a writer is, or false if it is none. The width is 0 if the
// terminal does not give it.
func terminalOf(w io.Writer) (width int, isTerminal bool) {
	if checked, isChecked := w.(*checkedWriter); isChecked {
		w = checked.w
	}
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) {
		return 0, false
	}
	width, _, _ = term.GetSize(int(file.Fd()))
	return max(0, width), true
}

// addDetailFlags gives a command --full and --brief, which write obeys.
func addDetailFlags(cmd *cobra.Command) {
	cmd.Flags().Bool("full", false, "print every finding with its reasoning and evidence, as in a pipe")
	cmd.Flags().Bool("brief", false, "print a table and the worst findings' commands, as in a terminal")
	cmd.MarkFlagsMutuallyExclusive("full", "brief")
}

// detailOf reads the flags of a command that has them.
func detailOf(cmd *cobra.Command) report.Detail {
	full, _ := cmd.Flags().GetBool("full") // false where there is no such flag
	brief, _ := cmd.Flags().GetBool("brief")
	switch {
	case full:
		return report.Full
	case brief:
		return report.Brief
	default:
		return report.Automatic
	}
}

// write prints a report.
func write(cmd *cobra.Command, format string, r *finding.Report) error {
	return report.Write(cmd.OutOrStdout(), format, r, optionsFor(cmd))
}

// optionsFor says what a command's output can show. It has colour only in a terminal that has not asked for none.
func optionsFor(cmd *cobra.Command) report.Options {
	options := report.Options{Detail: detailOf(cmd)}
	if width, isTerminal := terminalOf(cmd.OutOrStdout()); isTerminal {
		options.Width = width
		options.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return options
}

// printJSON writes a result for programs.
func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// say prints a line of results. Whatever it quotes from a log cannot steer the terminal. A write that
// fails is reported by Run.
func say(cmd *cobra.Command, line string) {
	_, _ = fmt.Fprintln(cmd.OutOrStdout(), finding.Printable(line))
}

// warn prints one line to standard error.
func warn(cmd *cobra.Command, line string) {
	_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "holdfast:", finding.OneLine(line))
}
