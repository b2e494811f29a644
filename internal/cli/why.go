package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/cloudtrail"
)

func (a *app) why() *cobra.Command {
	var (
		r  records
		at string
	)
	cmd := &cobra.Command{
		Use:   "why (HOLDER ACTION [RESOURCE] | MESSAGE | -)",
		Short: "Say whether a call was allowed, and which change last altered that",
		Long: "Why decides a call by the holder's identity policies and boundary as they stood at a time, names the " +
			"statement, and names the change that last altered the answer. It also takes an AccessDenied message, as an " +
			"argument or on standard input.",
		Example: `  holdfast why role/invoicer secretsmanager:GetSecretValue --from ./cloudtrail
  holdfast why role/web s3:GetObject arn:aws:s3:::assets/logo.png --at 2026-03-02T09:00:00Z
  holdfast why 'User: arn:aws:iam::123456789012:user/ana is not authorized to perform: sqs:SendMessage on ...'`,
		Args: cobra.MinimumNArgs(1),
	}
	r.bind(cmd)
	cmd.Flags().StringVar(&at, "at", "", "the `time` to ask about (default: now, or the end of the files)")
	format := choose(cmd, "format", "how to print the answer", "text", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := question(cmd.InOrStdin(), args)
		if err != nil {
			return err
		}
		when, err := parseMoment(at, a.now())
		if err != nil {
			return fmt.Errorf("--at: %w", err)
		}
		answer, err := a.answer(cmd, &r, m, when)
		if err != nil {
			return err
		}
		if m.Reason == fact.ReasonOutside || m.Reason == fact.ReasonExplicit {
			warn(cmd, "the message blames an explicit deny, an SCP or a resource policy, "+
				"which the holder's own policies may not show")
		}
		if format.value == "json" {
			return printJSON(cmd, answer)
		}
		for _, line := range answer.Lines() {
			say(cmd, finding.OneLine(line))
		}
		return nil
	}
	return cmd
}

// answer decides a question as of a time. The zero time stands for the end of the history.
func (a *app) answer(cmd *cobra.Command, r *records, m cloudtrail.Message, when time.Time) (*explain.Answer, error) {
	ar, account, holder, err := a.openHolder(cmd, r, m.Principal)
	if err != nil {
		return nil, err
	}
	if when.IsZero() {
		when = ar.end
	}
	request := policy.Request{Action: m.Action, Resource: m.Resource, ByName: m.ByName}
	answer, err := explain.Why(ar.histories, account, holder, request, when)
	// An answer from part of the history could be the wrong one, so a failed read is an error too.
	return answer, errors.Join(err, ar.readError())
}

// longestMessage bounds what is read from standard input.
const longestMessage = 1 << 20

// question reads a holder, an action and a resource, from the arguments or from a pasted message.
func question(stdin io.Reader, args []string) (cloudtrail.Message, error) {
	text := strings.Join(args, " ")
	if text == "-" {
		pasted, err := io.ReadAll(io.LimitReader(stdin, longestMessage))
		if err != nil {
			return cloudtrail.Message{}, err
		}
		text = string(pasted)
	}
	if m := cloudtrail.ParseMessage(text); m.Principal != "" {
		return m, nil
	}
	return questionInParts(args)
}

// questionInParts reads the arguments HOLDER ACTION [RESOURCE].
func questionInParts(args []string) (cloudtrail.Message, error) {
	var m cloudtrail.Message
	if len(args) < 2 || len(args) > 3 {
		return m, errors.New("give HOLDER ACTION [RESOURCE], " +
			`or a message that has "User: ARN is not authorized to perform: ACTION"`)
	}
	m.Principal, m.Action = args[0], args[1]
	if len(args) == 3 {
		m.Resource = args[2]
	}
	service, name, _ := strings.Cut(m.Action, ":")
	if service == "" || name == "" || strings.ContainsAny(m.Action, "*? ") {
		return m, fmt.Errorf("%q is not one action, such as s3:GetObject", m.Action)
	}
	if _, isARN := fact.ParseARN(m.Resource); !isARN && m.Resource != "" && m.Resource != "*" {
		return m, fmt.Errorf("the resource %q is not an ARN", m.Resource)
	}
	return m, nil
}
