package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/pasted"
)

// longestMessage bounds what is read from standard input.
const longestMessage = 1 << 20

// question reads the call that `why` is asked about, from the arguments or from a pasted message.
func question(stdin io.Reader, args []string) (pasted.Refusal, error) {
	text := strings.Join(args, " ")
	if text == "-" {
		read, err := io.ReadAll(io.LimitReader(stdin, longestMessage))
		if err != nil {
			return pasted.Refusal{}, err
		}
		text = string(read)
	}
	if _, isWorkload := workloadNamed(args[0]); isWorkload && len(args) > 1 && strings.Contains(args[1], ":") {
		return questionInParts(args)
	}
	if h, err := fact.ParseHolder(args[0]); err == nil && h.Kind() == fact.ServiceAccount {
		return kubeQuestionInParts(h, args[1:])
	}
	if isServiceAccountUser(args[0]) {
		return kubeQuestionInParts(serviceAccountOf(args[0]), args[1:])
	}
	inParts, partsErr := questionInParts(args)
	if partsErr == nil {
		return inParts, nil
	}
	refusal, err := pasted.Read(text)
	if errors.Is(err, pasted.ErrNoRefusal) {
		return refusal, partsErr
	}
	return refusal, err
}

var oneAction = regexp.MustCompile(`^[\w.-]+:[\w-]+$`)

// questionInParts reads the arguments HOLDER ACTION [RESOURCE].
func questionInParts(args []string) (pasted.Refusal, error) {
	var q pasted.Refusal
	if len(args) < 2 || len(args) > 3 {
		return q, errors.New("give HOLDER ACTION [RESOURCE], " +
			`or a message that has "User: ARN is not authorized to perform: ACTION" or Kubernetes' "is forbidden"`)
	}
	q.Principal, q.Action = args[0], args[1]
	if len(args) == 3 {
		q.Resource = args[2]
	}
	if !oneAction.MatchString(q.Action) {
		return q, fmt.Errorf("%q is not one action, such as s3:GetObject", q.Action)
	}
	if _, isARN := fact.ParseARN(q.Resource); !isARN && q.Resource != "" && q.Resource != "*" {
		return q, fmt.Errorf("the resource %q is not an ARN", q.Resource)
	}
	return q, nil
}

// kubeQuestionInParts reads the arguments VERB RESOURCE[.GROUP] [NAMESPACE] that follow a service account.
func kubeQuestionInParts(h fact.Holder, args []string) (pasted.Refusal, error) {
	var q pasted.Refusal
	if len(args) < 2 || len(args) > 3 {
		return q, errors.New("after a service account give VERB RESOURCE[.GROUP] [NAMESPACE], " +
			"such as: patch deployments.apps shop")
	}
	q.Principal, q.Call = serviceAccountPrefix+strings.Replace(h.Name(), "/", ":", 1), &fact.Call{Verb: args[0]}
	q.Call.Resource, q.Call.Group, _ = strings.Cut(args[1], ".")
	if len(args) == 3 {
		q.Call.Namespace = args[2]
	}
	return q, nil
}

// serviceAccountPrefix starts the name by which Kubernetes knows a service account as a user.
const serviceAccountPrefix = "system:serviceaccount:"

var serviceAccountUser = regexp.MustCompile(`^` + serviceAccountPrefix + `[^:\s]+:[^:\s]+$`)

func isServiceAccountUser(user string) bool { return serviceAccountUser.MatchString(user) }

func serviceAccountOf(user string) fact.Holder {
	name := strings.TrimPrefix(user, serviceAccountPrefix)
	return fact.NewHolder(fact.ServiceAccount, strings.Replace(name, ":", "/", 1))
}
