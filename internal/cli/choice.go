package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value string
	words []string
}

// choose adds a choice to a command's flags.
func choose(cmd *cobra.Command, name, usage, initial string, words ...string) *choice {
	c := &choice{initial, words}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(words, ", "))
	completions := cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
	_ = cmd.RegisterFlagCompletionFunc(name, completions) // it fails only for a flag that does not exist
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
