package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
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
	_, isAccount := serviceAccountNamed(args[0])
	isAWSAction := len(args) > 1 && strings.Contains(args[1], ":")
	isKubeVerb := len(args) > 2 && slices.Contains(kubeVerbs, args[1]) && len(args) <= 4
	if !isAWSAction && (isAccount || isKubeVerb || isKubeName(args[0])) {
		return kubeQuestionInParts(args[0], args[1:])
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

// kubeVerbs are the verbs that mark a question about any caller as one about a cluster.
var kubeVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

// kubeGroup is how a question names a group in a cluster: kubegroup/NAME.
const kubeGroup = "kubegroup"

func isKubeName(text string) bool {
	return strings.HasPrefix(text, fact.KubeUser+"/") || strings.HasPrefix(text, kubeGroup+"/")
}

// kubeQuestionInParts reads the arguments VERB RESOURCE[.GROUP] [NAMESPACE] that follow a caller in a cluster.
func kubeQuestionInParts(caller string, args []string) (pasted.Refusal, error) {
	var q pasted.Refusal
	if len(args) < 2 || len(args) > 3 {
		return q, errors.New("after a caller in a cluster give VERB RESOURCE[.GROUP] [NAMESPACE], " +
			"such as: patch deployments.apps shop")
	}
	q.Principal, q.Call, q.IsAsked = caller, &fact.Call{Verb: args[0]}, true
	q.Call.Resource, q.Call.Group, _ = strings.Cut(args[1], ".")
	if len(args) == 3 {
		q.Call.Namespace = args[2]
	}
	return q, nil
}

// serviceAccountNamed reads a service account as a holder, or by its name as a user.
func serviceAccountNamed(text string) (fact.Holder, bool) {
	if h, err := fact.ParseHolder(text); err == nil && h.Kind() == fact.ServiceAccount {
		return h, true
	}
	h, isAccount := fact.ServiceAccountOf(text)
	return h, isAccount && !strings.ContainsAny(text, " \n")
}
