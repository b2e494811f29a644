package cli

import (
	"cmp"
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
			"It names the link that refuses, the change that last altered the answer, and the smallest fix. " +
			"With nothing deployed, it reads the account itself.\n\n" +
			"It also takes an error as it was pasted, as an argument or on standard input: an AccessDenied " +
			"from any tool, or a Kubernetes \"forbidden\".",
		Example: `  holdfast why role/invoicer secretsmanager:GetSecretValue --from ./cloudtrail
  holdfast why role/web s3:GetObject arn:aws:s3:::assets/logo.png --at 2026-03-02T09:00:00Z
  holdfast why payments:role/web s3:GetObject
  holdfast why function/checkout-api s3:GetObject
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
	cmd.Flags().StringArray("as-group", nil, "a `group` that a user in a cluster is in, beside those that its calls show")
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

// caller is who a question is about: a holder, or a workload that stands for its role. Its account may be empty.
type caller struct {
	account  string
	holder   fact.Holder
	workload fact.Resource
}

// hiddenAccount is the part of an ARN in which a pasted message has masked the account.
const hiddenAccount = ":" + pasted.HiddenAccount + ":"

func (a *app) callerNamed(cmd *cobra.Command, text string) (caller, error) {
	if holder, isARN := fact.HolderOfARN(text); isARN && strings.Contains(text, hiddenAccount) {
		return caller{holder: holder}, nil
	}
	account, name, err := a.cutAccount(cmd, text)
	if err != nil {
		return caller{}, err
	}
	if workload, isWorkload := workloadNamed(name); isWorkload {
		return caller{account: cmp.Or(workload.Account, account), workload: workload}, nil
	}
	holder, accountInARN, err := iamHolder(name)
	return caller{account: cmp.Or(accountInARN, account), holder: holder}, err
}

func callerOfRole(arn string) caller {
	holder, _ := fact.HolderOfARN(arn)
	parts, _ := fact.ParseARN(arn)
	return caller{account: parts.Account, holder: holder}
}

// answer decides a question as of a time. The zero time stands for the end of the history.
func (a *app) answer(
	cmd *cobra.Command, r *records, m pasted.Refusal, context access.Context, when time.Time,
) (*explain.Answer, error) {
	if m.Call != nil {
		return a.answerInCluster(cmd, r, m, when)
	}
	who, err := a.callerNamed(cmd, m.Principal)
	if err != nil {
		return nil, err
	}
	ar, err := a.openForCall(cmd, r, who, access.Request{Action: m.Action, Resource: m.Resource, ByName: m.ByName})
	if err != nil {
		return nil, err
	}
	at := cmp.Or(when, ar.end)
	who, workload, err := a.locate(ar, r, who, at)
	if err != nil {
		return nil, err
	}
	if m.EndsAtAction {
		if whole := explain.Completion(ar.histories, fact.HolderSubject(who.account, who.holder), m.Action); whole != "" {
			return nil, fmt.Errorf("the message ends in what looks like a piece of %s: paste all of it, "+
				"or give the call as HOLDER ACTION [RESOURCE]", whole)
		}
	}
	asked := explain.Question{
		Account: who.account, Holder: who.holder, Request: requestOf(m, who.account, context), At: at,
		IsPresent: ar.isPresent && when.IsZero(),
	}
	asked.Request.Owner = ar.ownerOf(asked.Request, at)
	if m.Reason != "" {
		asked.Refusal = &m.Denial
	}
	answer, err := explain.Why(ar.histories, asked)
	if err == nil {
		answer.Workload = workload
	}
	// An answer from part of the history could be the wrong one, so a failed read is an error too.
	return answer, errors.Join(err, ar.readError())
}

// openForCall opens what the flags name, or else the table. Where there is none, it reads the call's path from AWS.
func (a *app) openForCall(cmd *cobra.Command, r *records, who caller, request access.Request) (*archive, error) {
	if a.isUndeployed(cmd, r) {
		return a.openPath(cmd, r, who, request)
	}
	r.snapshot.needs = needsOfCall(request, who.workload)
	return a.openArchive(cmd, r, who.account)
}

// locate gives a caller its account or, if it is a workload, puts its role in its place.
func (a *app) locate(ar *archive, r *records, who caller, at time.Time) (caller, *explain.Workload, error) {
	if who.workload.Holder != "" {
		workload, err := ar.workloadAt(who.workload, &r.input, at)
		if err != nil {
			return who, nil, err
		}
		return callerOfRole(workload.Role), workload, nil
	}
	var err error
	if who.account == "" {
		who.account, err = a.accountOf(ar, who.holder)
	}
	return who, nil, err
}

// requestOf is the call in a question, as a caller in some account makes it.
func requestOf(m pasted.Refusal, account string, context access.Context) access.Request {
	resource := strings.Replace(m.Resource, hiddenAccount, ":"+account+":", 1)
	request := access.Request{Action: m.Action, Resource: resource, ByName: m.ByName, Context: context}
	if _, session, isSession := strings.Cut(m.Principal, ":assumed-role/"); isSession {
		_, request.Session, _ = strings.Cut(session, "/")
	}
	return request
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
