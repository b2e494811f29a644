package advice

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

var awkwardNames = []string{"a b", "it's", `"q"`, "$(echo x)", "`echo x`", "a;echo x", "a\nb", "*", "~", "--profile=other", "-x", `a\`, "${x}"}

// run gives a command to a real shell whose only programs print their arguments and their input, and returns those.
func run(t *testing.T, command string) []string {
	t.Helper()
	const stand = `show() { printf '%s\0' "$@"; while IFS= read -r line; do printf '%s\n' "$line"; done; }
aws() { show "$@"; }; kubectl() { show "$@"; }; holdfast() { show "$@"; }
`
	cmd := exec.CommandContext(t.Context(), "sh", "-c", stand+command)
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

func TestCommandsSurviveAShell(t *testing.T) {
	for _, name := range awkwardNames {
		role, arn := fact.NewHolder(fact.Role, name), "arn:aws:iam::123456789012:policy/"+name
		statement := policy.Allow([]string{"s3:GetObject"}, []string{name})
		document := `{"Version":"2012-10-17","Statement":[` + statement.String() + `]}`
		entrant := Entrant{Cluster: fact.Cluster{Name: name}, FullARN: arn, Mapping: fact.Mapping{Groups: []string{name}}, Mode: fact.ModeBoth}
		regrant := func(h fact.Holder, g fact.Grant, text string) string {
			return Regrant("123456789012", h, g, text, arn, time.Time{})
		}
		for command, flags := range map[string]map[string]string{
			regrant(role, fact.Grant(arn), ""):                 {"--role-name": name, "--policy-arn": arn},
			regrant(role, fact.Inline(name), document):         {"--policy-name": name, "--policy-document": document},
			regrant(role, fact.Inline(name), "file://secrets"): {"restore": string(role)},
			regrant(role, fact.Trust, document):                {"--role-name": name, "--policy-document": document},
			regrant(role, fact.Boundary, ""):                   {"--permissions-boundary": arn},
			regrant("user/bo", fact.Grant("group/"+name), ""):  {"--group-name": name},
			Revert(arn, document):                              {"--policy-arn": arn, "--policy-document": document},
			Supplement(role, []policy.Statement{statement}):    {"--role-name": name, "--policy-document": document},
			entrant.Commands()[0]:                              {"--cluster-name": name, "--principal-arn": arn, "--kubernetes-groups": quote([]string{name})},
		} {
			args := run(t, command)
			for flag, value := range flags {
				if !passes(args, flag, value) {
					t.Errorf("%s\ndoes not pass %s %q: %q", command, flag, value, args)
				}
			}
		}
		fix := For(Fight, Situation{Holder: "role/app", Grant: fact.Grant(arn), Actor: fact.Actor{Tool: fact.Crossplane}, Object: name}).Fix
		patch := fix[strings.Index(fix, "kubectl"):strings.LastIndex(fix, "\nThen")]
		if args := run(t, patch); !passes(args, "patch", "role.iam.aws.upbound.io/"+name) || !json.Valid([]byte(args[4])) {
			t.Errorf("%s\ngives %q", patch, args)
		}
	}
}

func TestRBACReachesKubectlAsWritten(t *testing.T) {
	for _, name := range awkwardNames {
		grants := Cover("serviceaccount/team/flux", []fact.Call{{Verb: "get", Resource: "services", Namespace: "team", Name: name}})
		args := run(t, grants.Command())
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
		{Verb: "list", Resource: "secrets"}, {Verb: "impersonate", Resource: "users"}, {Verb: "get", Resource: "nodes/proxy"},
		{Verb: "escalate", Group: "rbac.authorization.k8s.io", Resource: "roles"}, {Verb: "bind", Group: "rbac.authorization.k8s.io", Resource: "roles"},
		{Verb: "create", Resource: "pods", Namespace: "team"}, {Verb: "create", Resource: "serviceaccounts/token", Namespace: "team"},
		{Verb: "patch", Resource: "configmaps", Namespace: "kube-system"}, {Verb: "list", Resource: "*"},
	} {
		grants := Cover("serviceaccount/team/flux", []fact.Call{call})
		if grants.Command() != "" || !strings.Contains(grants.String(), call.Verb+" "+call.Kind()) {
			t.Errorf("%s: %s", call.Key(), grants)
		}
	}
}

func TestEveryPieceOfAdviceIsFilledIn(t *testing.T) {
	for topic, byTool := range table {
		for tool := range byTool {
			for _, grant := range []fact.Grant{"arn:aws:iam::aws:policy/CNI", "inline/work", fact.Trust} {
				text := For(topic, Situation{Holder: "role/app", Grant: grant, Actor: fact.Actor{Tool: tool}})
				if all := strings.ReplaceAll(text.Reason+text.Fix, `{"op"`, ""); text.Reason == "" || text.Fix == "" || strings.Contains(all, "{") {
					t.Errorf("topic %d for %q on %s: %+v", topic, tool, grant, text)
				}
			}
		}
	}
}
