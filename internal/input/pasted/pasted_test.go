package pasted

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

const (
	caller  = "arn:aws:sts::123456789012:assumed-role/app/s-1"
	target  = "arn:aws:iam::123456789012:role/target"
	opening = "User: " + caller + " is not authorized to perform: "
	bare    = opening + "iam:PutRolePolicy on resource: " + target
	message = bare + " because no identity-based policy allows the iam:PutRolePolicy action"
)

func inJSON(text string) string {
	line, _ := json.Marshal(map[string]string{"msg": text})
	return string(line)
}

// cut breaks a text every so many characters, as a terminal does.
func cut(text string, width int, margin string) string {
	var lines []string
	for ; len(text) > width; text = text[width:] {
		lines = append(lines, margin+text[:width])
	}
	return strings.Join(append(lines, margin+text), "\n")
}

func expectTheCall(t *testing.T, text string) Refusal {
	t.Helper()
	got, err := Read(text)
	if err != nil || got.Principal != caller || got.Action != "iam:PutRolePolicy" || got.Resource != target {
		t.Errorf("%s\ngave %+v, %v", text, got, err)
	}
	return got
}

func TestAMessageInEveryWrapping(t *testing.T) {
	words := strings.Fields(bare)
	for _, text := range []string{
		message, bare, bare + ".", bare + "\nDone", bare + "\nexit status 1", bare + "\n\tstatus code: 403",
		"╷\n│ Error: " + strings.Join(words, "\n│ ") + "\n│ \n│   with aws_iam_role.x,\n╵",
		"│ " + strings.Join(words, " │ ") + " │ ╵",
		"\x1b[31m│\x1b[0m \x1b[0m" + strings.Join(words, "\r\n\x1b[31m│\x1b[0m "),
		"2026-03-02T09:00:00.1Z │ " + strings.Join(words, "\n2026-03-02T09:00:00.2Z │ "),
		"> " + strings.Join(words, "\n> "),
		"User: `" + caller + "` is not authorized to perform: `iam:PutRolePolicy` on resource: `" + target + "`",
		"User '" + caller + "' is not authorized to perform “iam:PutRolePolicy” on resource &quot;" + target + "&quot;",
		inJSON(bare), inJSON(inJSON(bare + "\n\tstatus code: 403")),
		"Access denied\nUser: " + caller + "\nAction: iam:PutRolePolicy\nOn resource(s): " + target + "\nContext: no policy",
		"User: " + caller + "\nService: iam\nAction: PutRolePolicy\nOn resource(s): " + target,
		opening + "iam:PutRolePo licy on resource: role target",
		"You are not authorized to perform this operation. " + message + ". Encoded authorization failure message: x",
		inJSON(`{"context":{"principal":{"id":"A","arn":"` + caller + `"},"action":"iam:PutRolePolicy","resource":"` +
			target + `"}}`),
	} {
		expectTheCall(t, text)
	}
}

func TestATerminalMayCutAnywhere(t *testing.T) {
	for width := 20; width < len(message); width++ {
		for _, margin := range []string{"", "│ "} {
			if got := expectTheCall(t, cut(message, width, margin)); got.Reason != fact.ReasonIdentity {
				t.Errorf("at %d the reason is %q", width, got.Reason)
			}
			expectTheCall(t, cut(bare, width, margin))
		}
	}
}

func TestWhatCannotBeReadSaysWhatToDo(t *testing.T) {
	for text, want := range map[string]string{
		opening + "iam:PutRolePo...":                               "cut short in its action",
		opening + "iam:PutRolePo\nlicy at main.js:1":               "iam:PutRolePo or iam:PutRolePolicy",
		opening + "s3:GetObject on resource: arn:aws:s3:::***/key": "masked",
		opening + "iam:":                "cut short in its action",
		opening + "iam:PutRole\nPolicy": "iam:PutRole or iam:PutRolePolicy",
		opening + "iam:GetRole on resource: arn:aws:iam::1234…":     "cut short in its resource",
		"Not authorized to perform sts:AssumeRoleWithWebIdentity":   "why role/NAME sts:AssumeRoleWithWebIdentity",
		"Encoded authorization fail\nure message: Ab-Cd":            "decode-authorization-message",
		"An error occurred (AccessDenied) when calling GetObject":   "HOLDER ACTION",
		"error: You must be logged in to the server (Unauthorized)": "--eks",
	} {
		if got, err := Read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	if _, err := Read("role/web s3:GetObject"); !errors.Is(err, ErrNoRefusal) {
		t.Error(err)
	}
}

func TestAMaskedAccount(t *testing.T) {
	for _, mask := range []string{"***", "xxxxxxxxxxxx", "<account>"} {
		got, err := Read(strings.ReplaceAll(message, "123456789012", mask))
		if err != nil || got.Resource != "arn:aws:iam::"+HiddenAccount+":role/target" {
			t.Errorf("%s: got %+v, %v", mask, got, err)
		}
	}
}

func TestOtherRefusalsAreCounted(t *testing.T) {
	if got := expectTheCall(t, message+"\n"+message+"\n"+opening+"s3:GetObject."); got.Others != 1 {
		t.Errorf("%d others", got.Others)
	}
}

func TestKubernetesForbidden(t *testing.T) {
	const user = `User "system:serviceaccount:flux:kc" cannot `
	for text, want := range map[string]fact.Call{
		`deployments.apps "web" is forbidden: ` + user + `patch resource "deployments" ` +
			`in API group "apps" in the namespace "shop"`: {
			Verb: "patch", Group: "apps", Resource: "deployments", Namespace: "shop", Name: "web",
		},
		`nodes is forbidden: ` + user + `list resource "nodes" in API group "" at the cluster scope`: {
			Verb: "list", Resource: "nodes",
		},
		user + `list ingresses.extensions in the namespace "shop"`: {
			Verb: "list", Group: "extensions", Resource: "ingresses", Namespace: "shop",
		},
	} {
		for _, wrapped := range []string{text, inJSON(text), cut(text, 37, "│ ")} {
			got, err := Read(wrapped)
			if err != nil || *got.Call != want || got.Principal != "system:serviceaccount:flux:kc" {
				t.Errorf("%s: got %+v, %v", wrapped, got.Call, err)
			}
		}
	}
}
