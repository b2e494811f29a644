package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func readFact(t *testing.T, format int, fields string) *fact.Fact {
	t.Helper()
	it, err := decode[factItem](fmt.Appendf(nil, `{"format":%d,%s}`, format, fields))
	if err != nil {
		t.Fatal(err)
	}
	return it.Fact
}

func TestAnAWSAuthWithAnErrorIsSortedOut(t *testing.T) {
	const mappings = `[{"arn":"arn:aws:iam::123456789012:role/web"},{"arn":"arn:aws:iam::123456789012:user/ana"}]`
	for broken, losesRoles := range map[string]bool{
		"mapRoles: line 2: did not find expected key":                                            true,
		"mapRoles: unmarshal errors: line 1: cannot unmarshal !!map into []map[string]yaml.Node": true,
		"mapRoles: unmarshal errors: line 9: cannot unmarshal !!str into []string":               false,
	} {
		auth := readFact(t, 1, fmt.Sprintf(`"auth":{"broken":%q,"mappings":%s}`, broken, mappings)).Auth
		written, _ := json.Marshal(auth)
		for _, auth := range []*fact.AuthMap{auth, readFact(t, Format, `"auth":`+string(written)).Auth} {
			ignoresRole := len(auth.Ignored) == 1 && auth.Ignored[0].Flaw == fact.FlawSyntax
			if ignoresRole != losesRoles || auth.Breaks("role/web") != losesRoles || len(auth.Mappings)+len(auth.Ignored) != 2 {
				t.Errorf("%s: got %+v", broken, auth)
			}
		}
	}
}

func TestADenialUnderItsEventsNameGetsItsAction(t *testing.T) {
	f := readFact(t, 1, `"op":"deny","denial":{"action":"lambda:GetFunction20150331v2"}`)
	if f.Denial.Action != "lambda:GetFunction" {
		t.Errorf("got %s", f.Denial.Action)
	}
}

func TestAVerdictWithOnlyItsTextIsProse(t *testing.T) {
	for command, isCommand := range map[string]bool{"aws iam put-role-policy": true, "echo 'a\nforged'": false} {
		text := fmt.Sprintf(`{"kind":"revoked-in-use","incident":"holder role/app","command":%q,
			"cause":"It was denied on a\n  forged","fix":"Allow this:\n  {}"}`, command)
		var stored storedVerdict
		if err := json.Unmarshal([]byte(text), &stored); err != nil {
			t.Fatal(err)
		}
		verdicts := []*finding.Verdict{new(stored.upgraded())}
		cause, fix := advice.Explain(verdicts[0], verdicts)
		if cause.String() != `It was denied on a\n  forged` || len(fix) != 1 || fix[0].IsBlock() {
			t.Errorf("the cause is %q and the fix %q", cause, fix)
		}
		var loss finding.Loss
		loss.Command, loss.Steps = advice.Mend(verdicts)
		if loss.Command != command || slices.ContainsFunc(loss.MendAsSteps(), finding.Step.IsBlock) != isCommand {
			t.Errorf("%q became %+v", command, loss)
		}
	}
}

func TestHoldersAreJudgedAgainOnlyAfterAnUpgrade(t *testing.T) {
	for format := 1; format <= Format; format++ {
		it, err := decode[progressItem](fmt.Appendf(nil, `{"format":%d}`, format))
		if err != nil || it.Rejudge != (format < Format) {
			t.Errorf("format %d: got %+v, %v", format, it, err)
		}
	}
}
