package advice

import (
	"encoding/json"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// This file has the commands that mend a resource's policy, a workload's link, or a part of an access entry.

// on quotes a call on a resource, in the resource's region.
func (w *writer) on(u *finding.Undo, words ...string) string {
	arn, _ := fact.ParseARN(u.ARN)
	return w.shell(inRegion(fact.Cluster{Region: arn.Region}, append([]string{"aws"}, words...))...)
}

// queueURL is the option that names a queue, whose URL is SQS's to give.
func (w *writer) queueURL(u *finding.Undo) string {
	ask := w.on(u, "sqs", "get-queue-url", "--queue-name", u.Holder.Name(), "--query", "QueueUrl", "--output", "text")
	return ` --queue-url "$(` + ask + `)"`
}

func (w *writer) putResourcePolicy(_ string, u *finding.Undo) {
	text, name := compact(u.Text), u.Holder.Name()
	if text == "" {
		return
	}
	switch u.Holder.Kind() {
	case fact.Bucket:
		w.command(w.on(u, "s3api", "put-bucket-policy", "--bucket", name, "--policy", text))
	case fact.Queue:
		attributes, _ := json.Marshal(struct{ Policy string }{text}) // a string cannot fail
		w.command(w.on(u, "sqs", "set-queue-attributes", "--attributes", string(attributes)) + w.queueURL(u))
	case fact.Topic:
		w.command(w.on(u, "sns", "set-topic-attributes", "--topic-arn", u.ARN,
			"--attribute-name", "Policy", "--attribute-value", text))
	case fact.Key:
		w.command(w.on(u, "kms", "put-key-policy", "--key-id", name, "--policy-name", "default", "--policy", text))
	case fact.Secret:
		w.command(w.on(u, "secretsmanager", "put-resource-policy", "--secret-id", u.ARN, "--resource-policy", text))
	case fact.Repository:
		w.command(w.on(u, "ecr", "set-repository-policy", "--repository-name", name, "--policy-text", text))
	case fact.EventBus:
		w.command(w.on(u, "events", "put-permission", "--event-bus-name", name, "--policy", text))
	}
}

// addPermission puts one statement back with the call that had made it.
func (w *writer) addPermission(_ string, u *finding.Undo) {
	document := policy.Read(u.Text)
	if document == nil {
		return
	}
	s := &document.Statements[0]
	principals := principalsOf(s)
	var verbs []string
	for _, action := range s.Action {
		_, verb, _ := strings.Cut(action, ":")
		verbs = append(verbs, verb)
	}
	switch u.Holder.Kind() {
	case fact.Function:
		w.addFunctionPermission(u, s)
	case fact.Queue:
		words := slices.Concat([]string{"sqs", "add-permission", "--label", s.Sid, "--aws-account-ids"}, principals,
			[]string{"--actions"}, verbs)
		w.command(w.on(u, words...) + w.queueURL(u))
	case fact.Topic:
		w.command(w.on(u, slices.Concat([]string{"sns", "add-permission", "--topic-arn", u.ARN, "--label", s.Sid},
			[]string{"--aws-account-id"}, principals, []string{"--action-name"}, verbs)...))
	case fact.EventBus:
		w.addBusPermission(u, s)
	}
}

// functionOptions gives the option of add-permission for each key that Lambda writes in a condition.
var functionOptions = []struct{ operator, key, option string }{
	{"ArnLike", "AWS:SourceArn", "--source-arn"},
	{"StringEquals", "AWS:SourceAccount", "--source-account"},
	{"StringEquals", "aws:PrincipalOrgID", "--principal-org-id"},
	{"StringEquals", "lambda:FunctionUrlAuthType", "--function-url-auth-type"},
	{"StringEquals", "lambda:EventSourceToken", "--event-source-token"},
}

func (w *writer) addFunctionPermission(u *finding.Undo, s *policy.Statement) {
	words := []string{"lambda", "add-permission", "--function-name", u.Holder.Name()}
	id := s.Sid
	if alias, rest, isOfAlias := strings.Cut(id, ":"); isOfAlias {
		id, words = rest, append(words, "--qualifier", alias)
	}
	words = append(words, "--statement-id", id, "--action", s.Action[0], "--principal", principalsOf(s)[0])
	for _, row := range functionOptions {
		if values := s.Condition[row.operator][row.key]; len(values) > 0 {
			words = append(words, row.option, values[0])
		}
	}
	command := w.on(u, words...)
	if slices.Contains(s.Condition["Bool"]["lambda:InvokedViaFunctionUrl"], "true") {
		command += " --invoked-via-function-url"
	}
	w.command(command)
}

func (w *writer) addBusPermission(u *finding.Undo, s *policy.Statement) {
	words := []string{
		"events", "put-permission", "--event-bus-name", u.Holder.Name(),
		"--statement-id", s.Sid, "--action", s.Action[0], "--principal", principalsOf(s)[0],
	}
	for operator, keys := range s.Condition { // EventBridge takes one test at most
		for key, values := range keys {
			test, _ := json.Marshal(struct{ Type, Key, Value string }{operator, key, values[0]}) // strings cannot fail
			words = append(words, "--condition", string(test))
		}
	}
	w.command(w.on(u, words...))
}

func (w *writer) associateRole(_ string, u *finding.Undo) {
	if u.Role == "" {
		return
	}
	if u.Holder.Kind() != fact.Addon {
		namespace, name, _ := strings.Cut(u.Holder.Name(), "/")
		w.command(w.eks(u.Cluster, "create-pod-identity-association", "--cluster-name", u.Cluster.Name,
			"--namespace", namespace, "--service-account", name, "--role-arn", u.Role))
		return
	}
	type association struct {
		ServiceAccount string `json:"serviceAccount"`
		RoleARN        string `json:"roleArn"`
	}
	list, _ := json.Marshal([]association{{u.Grant.Name(), u.Role}}) // strings cannot fail
	w.say("This sets the whole list of %s, so add any other association that it should have.", u.Holder)
	w.command(w.eks(u.Cluster, "update-addon", "--cluster-name", u.Cluster.Name, "--addon-name", u.Holder.Name(),
		"--pod-identity-associations", string(list)))
}

// kubectl quotes a call on a service account. The name comes after a bare --, so that it cannot be an option.
func (w *writer) kubectl(verb string, account fact.Holder, rest ...string) string {
	namespace, name, _ := strings.Cut(account.Name(), "/")
	options := w.shell("kubectl", verb, "serviceaccount", "--namespace", namespace)
	return options + " -- " + w.shell(append([]string{name}, rest...)...)
}

func (w *writer) annotate(_ string, u *finding.Undo) {
	switch {
	case u.Role == "":
	case u.Holder.Kind() == fact.Addon:
		w.command(w.eks(u.Cluster, "update-addon", "--cluster-name", u.Cluster.Name, "--addon-name", u.Holder.Name(),
			"--service-account-role-arn", u.Role))
	default:
		w.command(w.kubectl("annotate", u.Holder, "eks.amazonaws.com/role-arn="+u.Role))
	}
}

func (w *writer) createAccount(account string, u *finding.Undo) {
	w.command(w.kubectl("create", u.Holder))
	w.annotate(account, u)
}

func (w *writer) entryPart(part *finding.EntryPart) {
	entry := []string{"--cluster-name", part.Cluster.Name, "--principal-arn", part.ARN}
	if part.Policy == nil {
		groups, _ := json.Marshal(part.Groups) // strings cannot fail
		w.command(w.eks(part.Cluster,
			slices.Concat([]string{"update-access-entry"}, entry, []string{"--kubernetes-groups", string(groups)})...))
		return
	}
	scope, _ := json.Marshal(fact.AccessScope{Type: part.Policy.Scope, Namespaces: part.Policy.Namespaces})
	w.command(w.eks(part.Cluster, slices.Concat([]string{"associate-access-policy"}, entry,
		[]string{"--policy-arn", part.Policy.ARN, "--access-scope", string(scope)})...))
}
