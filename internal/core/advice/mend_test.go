package advice

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

var (
	awkwardNames = []string{
		"a b", "it's", `"q"`, "$(echo x)", "`echo x`", "a;echo x", "*", "~", "--profile=other", "-x", `a\`, "${x}",
	}
	unsafeNames = []string{"a\nb", "a\rb", "\x1b[2J", "a\u2028b", "a\u202eb", "file://secrets"}
)

// run gives a command to a real shell whose only programs print their arguments and their input, and returns those.
func run(t *testing.T, command string) []string {
	t.Helper()
	const standIns = `show() { printf '%s\0' "$@"; while IFS= read -r line; do printf '%s\n' "$line"; done; }
aws() { show "$@"; }; kubectl() { show "$@"; }; holdfast() { show "$@"; }
`
	cmd := exec.CommandContext(t.Context(), "sh", "-c", standIns+command)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH="}
	if err := os.WriteFile(filepath.Join(cmd.Dir, "for-a-glob"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
	return strings.Split(string(out), "\x00")
}

// passes reports whether a flag gets exactly a value, in a way that no program would take for another option.
func passes(args []string, flag, value string) bool {
	i := slices.Index(args, flag)
	return slices.Contains(args, flag+"="+value) || i >= 0 && args[i+1] == value && !strings.HasPrefix(value, "-")
}

func mend(mends ...finding.Mend) (string, finding.Steps) {
	var open []*finding.Verdict
	for i := range mends {
		subject := fact.Subject{Account: "123456789012"}
		open = append(open, &finding.Verdict{Subject: subject, Holder: "serviceaccount/team/flux", Mend: &mends[i]})
	}
	return Mend(open)
}

func undoing(u finding.Undo) finding.Mend { return finding.Mend{Undo: &u} }

func allowing(resource string, actions ...string) string {
	return finding.DocumentOf([]policy.Statement{policy.Allow(actions, []string{resource})})
}

func TestCommandsSurviveAShell(t *testing.T) {
	type flags = map[string]string
	for _, name := range awkwardNames {
		role, arn := fact.NewHolder(fact.Role, name), "arn:aws:iam::123456789012:policy/"+name
		document := allowing(name, "s3:GetObject")
		entrant := &finding.Entrant{
			Cluster: fact.Cluster{Name: name}, FullARN: arn, Mode: fact.ModeBoth,
			Mapping: fact.Mapping{Username: name, Groups: []string{name}},
		}
		for _, c := range []struct {
			mend finding.Mend
			want flags
		}{
			{undoing(finding.Undo{Holder: role, Grant: fact.Grant(arn)}), flags{"--role-name": name, "--policy-arn": arn}},
			{
				undoing(finding.Undo{Holder: role, Grant: fact.Inline(name), Text: document}),
				flags{"--policy-name": name, "--policy-document": document},
			},
			{undoing(finding.Undo{Holder: role, Grant: "inline/a", Text: "file://x"}), flags{"restore": string(role)}},
			{undoing(finding.Undo{Holder: role, Grant: fact.Trust, Text: document}), flags{"--policy-document": document}},
			{undoing(finding.Undo{Holder: role, Grant: fact.Boundary, Policy: arn}), flags{"--permissions-boundary": arn}},
			{undoing(finding.Undo{Holder: "user/bo", Grant: fact.Grant("group/" + name)}), flags{"--group-name": name}},
			{undoing(finding.Undo{Grant: fact.Grant(arn), Text: document}), flags{"--policy-document": document}},
			{undoing(finding.Undo{Grant: fact.Grant(arn), Version: name}), flags{"--version-id": name}},
			{
				finding.Mend{Stopgap: &finding.Stopgap{Holder: role, Statements: policy.Read(document).Statements}},
				flags{"--role-name": name, "--policy-document": document},
			},
			{finding.Mend{Entrant: entrant}, flags{"--cluster-name": name, "--principal-arn": arn, "--username": name}},
		} {
			command, _ := mend(c.mend)
			args := run(t, command)
			for flag, value := range c.want {
				if !passes(args, flag, value) {
					t.Errorf("%s\ndoes not pass %s %q: %q", command, flag, value, args)
				}
			}
		}
	}
}

func TestANameThatQuotesCannotMakeSafeGetsNoCommand(t *testing.T) {
	for _, name := range unsafeNames {
		command, steps := mend(undoing(finding.Undo{Holder: fact.NewHolder(fact.Role, name), Grant: fact.Boundary}))
		if command != "" || len(steps) != 1 || !strings.HasPrefix(steps[0].Text, "No command is given") {
			t.Errorf("%q gives %q and %q", name, command, steps)
		}
	}
}

func TestADocumentKeepsItsMeaningOnOneLine(t *testing.T) {
	for _, name := range unsafeNames {
		document := allowing(name, "s3:GetObject")
		command, _ := mend(undoing(finding.Undo{Holder: "role/app", Grant: "inline/work", Text: document}))
		args := run(t, command)
		sent := policy.Read(args[slices.Index(args, "--policy-document")+1])
		if command != finding.OneLine(command) || !policy.Same(sent, policy.Read(document)) {
			t.Errorf("%q gives %q", name, command)
		}
	}
}

func TestWhatCannotBeUndoneIsLeftOutOfTheCommand(t *testing.T) {
	const arn = "arn:aws:iam::123456789012:role/app"
	for irreversible, m := range map[string]finding.Mend{
		"update-cluster-config": {Entrant: &finding.Entrant{Cluster: fact.Cluster{Name: "prod"}, ARN: arn, FullARN: arn}},
		"delete-policy-version": undoing(finding.Undo{Grant: "arn:aws:iam::1:policy/p", Text: allowing("*", "a:B"),
			Full: true}),
	} {
		command, steps := mend(m)
		if command == "" || strings.Contains(command, irreversible) {
			t.Errorf("the command is %q", command)
		}
		if steps[0].Kind != finding.WarningStep || !strings.Contains(steps[1].Text, irreversible) {
			t.Errorf("%s does not follow a warning: %q", irreversible, steps)
		}
	}
}

func TestOfSeveralRewritesTheWidestTextIsPutBack(t *testing.T) {
	rewrite := func(actions ...string) finding.Mend {
		return undoing(finding.Undo{Holder: "role/app", Grant: "inline/work", Text: allowing("*", actions...)})
	}
	command, _ := mend(rewrite("x:Other"), rewrite("a:A", "a:B", "a:C"), rewrite("a:A", "a:B"))
	if strings.Count(command, "aws iam") != 1 || !strings.Contains(command, "a:C") {
		t.Error(command)
	}
}

func TestAUsernameThatAnEntryCannotHaveIsLeftOutAndSaid(t *testing.T) {
	for username, accepted := range map[string]bool{
		"ana": true, "admin:{{SessionName}}": true, "{{SessionName}}": false, "a:{{AccountID}}": false, "system:ana": false,
	} {
		entrant := &finding.Entrant{
			ARN: "arn:aws:iam::1:role/a", Mode: fact.ModeBoth, Mapping: fact.Mapping{Username: username},
		}
		command, steps := mend(finding.Mend{Entrant: entrant})
		if strings.Contains(command, "--username") != accepted ||
			strings.Contains(steps.String(), "cannot have") == accepted {
			t.Errorf("%s gives %s", username, steps)
		}
	}
}

func TestRBACReachesKubectlAsWritten(t *testing.T) {
	for _, name := range slices.Concat(awkwardNames, unsafeNames, []string{"\U000e0041"}) {
		command, _ := mend(finding.Mend{Calls: []fact.Call{{Verb: "get", Resource: "services", Namespace: "team",
			Name: name}}})
		args := run(t, command)
		documents := strings.Split(args[len(args)-1], "\n---\n")
		var role struct{ Rules []fact.Rule }
		if err := yaml.Unmarshal([]byte(documents[0]), &role); err != nil {
			t.Fatal(err)
		}
		if len(documents) != 2 || len(role.Rules) != 1 || !slices.Equal(role.Rules[0].ResourceNames, []string{name}) {
			t.Errorf("%q: kubectl read %q", name, documents)
		}
	}
}

func TestCoverLeavesOutWaysToMoreRights(t *testing.T) {
	for _, call := range []fact.Call{
		{Verb: "list", Resource: "secrets"},
		{Verb: "impersonate", Resource: "users"},
		{Verb: "get", Resource: "nodes/proxy"},
		{Verb: "escalate", Group: rbacGroup, Resource: "roles"},
		{Verb: "bind", Group: rbacGroup, Resource: "roles"},
		{Verb: "delete", Group: admissionGroup, Resource: "validatingwebhookconfigurations"},
		{Verb: "create", Resource: "pods", Namespace: "team"},
		{Verb: "create", Resource: "serviceaccounts/token", Namespace: "team"},
		{Verb: "patch", Resource: "configmaps", Namespace: "kube-system"},
		{Verb: "list", Resource: "*"},
	} {
		granted, leftOut := sift([]fact.Call{call})
		if len(granted) > 0 || !slices.Equal(leftOut, []string{call.Verb + " " + call.Kind()}) {
			t.Errorf("%s: leaves out %q and grants %v", call.Key(), leftOut, granted)
		}
	}
}

// A role whose policy is rewritten for another queue at every deploy has lost them all, and no policy could hold them.
func TestOnePolicyGetsBackOnlyItsLatestLossesAtATime(t *testing.T) {
	var losses []finding.Mend
	for i := range 100 {
		text := allowing("arn:aws:sqs:us-east-1:123456789012:queue-"+strconv.Itoa(i), "sqs:SendMessage")
		losses = append(losses, undoing(finding.Undo{Holder: "role/web", Grant: fact.Inline("queue"), Text: text}))
	}
	command, _ := mend(losses...)
	queues := regexp.MustCompile(`queue-\d+`).FindAllString(command, -1)
	slices.Sort(queues)
	if want := []string{"queue-95", "queue-96", "queue-97", "queue-98", "queue-99"}; !slices.Equal(queues, want) {
		t.Errorf("the command gives back %q, and should give back %q", queues, want)
	}
}
