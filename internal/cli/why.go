package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"holdfast/internal/core/access"
	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/pasted"
)

func (a *app) why() *cobra.Command {
	var (
		r    records
		at   string
		keys []string
	)
	cmd := &cobra.Command{
		Use:   "why (HOLDER ACTION [RESOURCE] | MESSAGE | -)",
		Short: "Say whether a call was allowed, and which change last altered that",
		Long: "Why decides a call as things stood at a time: by the holder's identity policies and boundary, by " +
			"the trust or resource policy of what it asks for, and by the SCPs and RCPs that a snapshot shows. " +
			"It names the statement, and the change that last altered " +
			"the answer. It also takes an error as it was pasted, as an argument or on standard input: an AccessDenied " +
			"from any tool, or a Kubernetes \"forbidden\".",
		Example: `  holdfast why role/invoicer secretsmanager:GetSecretValue --from ./cloudtrail
  holdfast why role/web s3:GetObject arn:aws:s3:::assets/logo.png --at 2026-03-02T09:00:00Z
  holdfast why payments:role/web s3:GetObject
  holdfast why role/web ec2:RunInstances --context aws:RequestedRegion=eu-west-1
  holdfast why serviceaccount/flux/deployer patch deployments.apps shop --eks prod
  terraform apply 2>&1 | holdfast why -
  holdfast why 'User: arn:aws:iam::123456789012:user/ana is not authorized to perform: sqs:SendMessage on ...'`,
		Args: cobra.MinimumNArgs(1),
	}
	r.bind(cmd)
	cmd.Flags().StringVar(&at, "at", "", "the `time` to ask about (default: now, or the end of the files)")
	cmd.Flags().StringArrayVar(&keys, "context", nil,
		"a condition key of the call, as `KEY=VALUE`; repeat it for several values, and give KEY= for one that is absent")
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
		context, err := parseContext(keys)
		if err != nil {
			return err
		}
		answer, err := a.answer(cmd, &r, m, context, when)
		if err != nil {
			return err
		}
		if blamesWhatWasNotCounted(m, answer) {
			warn(cmd, "the message blames an explicit deny, an SCP, an RCP or a resource policy, "+
				"which the holder's own policies may not show")
		}
		if m.Others > 0 {
			warn(cmd, "this is about the first refusal in the message, which has "+finding.Count(m.Others, "other"))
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

// blamesWhatWasNotCounted reports whether a pasted error names a type of policy that the answer did not see.
func blamesWhatWasNotCounted(m pasted.Refusal, answer *explain.Answer) bool {
	blamesOthers := m.Reason == fact.ReasonOutside || m.Reason == fact.ReasonExplicit
	wasCounted := m.Layer == fact.ResourceLayer && answer.Target != "" || m.Layer.IsOrganizations() && answer.Organization
	return blamesOthers && !wasCounted && answer.Decision != access.Denied
}

// answer decides a question as of a time. The zero time stands for the end of the history.
func (a *app) answer(
	cmd *cobra.Command, r *records, m pasted.Refusal, context access.Context, when time.Time,
) (*explain.Answer, error) {
	if m.Call != nil {
		return a.answerInCluster(cmd, r, m, when)
	}
	if holder, isARN := fact.HolderOfARN(m.Principal); isARN && strings.Contains(m.Principal, pasted.HiddenAccount) {
		m.Principal = string(holder)
	}
	r.snapshot.needs = needsOfCall(access.Request{Action: m.Action, Resource: m.Resource})
	ar, account, holder, err := a.openHolder(cmd, r, m.Principal)
	if err != nil {
		return nil, err
	}
	if m.EndsAtAction {
		if whole := explain.Completion(ar.histories, fact.HolderSubject(account, holder), m.Action); whole != "" {
			return nil, fmt.Errorf("the message ends in what looks like a piece of %s: paste all of it, "+
				"or give the call as HOLDER ACTION [RESOURCE]", whole)
		}
	}
	if when.IsZero() {
		when = ar.end
	}
	m.Resource = strings.Replace(m.Resource, ":"+pasted.HiddenAccount+":", ":"+account+":", 1)
	request := access.Request{Action: m.Action, Resource: m.Resource, ByName: m.ByName, Context: context}
	if _, session, isSession := strings.Cut(m.Principal, ":assumed-role/"); isSession {
		_, request.Session, _ = strings.Cut(session, "/")
	}
	request.Owner = ar.ownerOf(request, when)
	asked := explain.Question{Account: account, Holder: holder, Request: request, At: when, Blames: m.Blames()}
	answer, err := explain.Why(ar.histories, asked)
	// An answer from part of the history could be the wrong one, so a failed read is an error too.
	return answer, errors.Join(err, ar.readError())
}

// parseContext reads the values of --context.
func parseContext(pairs []string) (access.Context, error) {
	context := access.Context{}
	for _, pair := range pairs {
		key, value, hasValue := strings.Cut(pair, "=")
		if !hasValue || !strings.Contains(key, ":") {
			return nil, fmt.Errorf("--context %q: give a condition key and its value, as aws:SourceIp=192.0.2.1", pair)
		}
		key = strings.ToLower(strings.TrimSpace(key))
		values := context[key]
		if value != "" {
			values = append(values, value)
		}
		context[key] = values
	}
	return context, nil
}

// ownerOf finds the account that has the bucket which a request names, since a bucket's ARN does not give it. It is
// empty for any other resource, and for a bucket that the archive has nothing on.
func (ar *archive) ownerOf(request access.Request, at time.Time) string {
	bucket, isTarget := request.Target()
	if !isTarget || bucket.Account != "" {
		return ""
	}
	owner := ""
	for _, subject := range ar.resources(bucket.Holder) {
		bucket.Account = subject.Account
		if subject != bucket.Subject() {
			continue
		}
		// A name that one account has given up can be taken by another.
		life := ar.histories.Target(bucket, at)
		if life != nil && (owner == "" || life.Survives(at, 0)) {
			owner = subject.Account
		}
	}
	return owner
}
