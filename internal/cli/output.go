package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/finding"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value string
	words []string
}

func choose(cmd *cobra.Command, name, usage, initial string, words ...string) *choice {
	c := &choice{initial, words}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(words, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return "word" }

func (c *choice) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	c.value = word
	return nil
}

// write prints a report, in colour only for a terminal that has not asked for none.
func write(cmd *cobra.Command, format string, r *finding.Report) error {
	var options report.Options
	if file, ok := cmd.OutOrStdout().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		options.Width, _, _ = term.GetSize(int(file.Fd()))
		options.Color = os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	}
	return report.Write(cmd.OutOrStdout(), format, r, options)
}

// printJSON writes a result for programs.
func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// say prints a line of results. Whatever it quotes from a log cannot steer the terminal.
func say(cmd *cobra.Command, line string) {
	_, _ = fmt.Fprintln(cmd.OutOrStdout(), finding.Printable(line))
}

func warn(cmd *cobra.Command, line string) {
	_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "holdfast:", finding.OneLine(line))
}
