package cloudtrail

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

const (
	maxPattern = 2048
	// spare is what the audit bus adds to a pattern, at most, to leave denied calls to another rule.
	spare = 200
)

func TestPatternsAreJSONThatFitsARule(t *testing.T) {
	longestRole := strings.Repeat("r", 64)
	for _, rule := range append(ChangeRules(longestRole), Rule{"denials", DenialPattern()}) {
		if !json.Valid([]byte(rule.Pattern)) || len(rule.Pattern)+spare > maxPattern {
			t.Errorf("%s has %d characters: %s", rule.Name, len(rule.Pattern), rule.Pattern)
		}
	}
	for _, word := range slices.Concat(DenialCodes(), []string{awsService, otherAccount}) {
		if !strings.Contains(DenialPattern(), `"`+word+`"`) {
			t.Errorf("%s is not in the pattern for denials", word)
		}
	}
}

func TestEachUnderstoodCallIsInOneRule(t *testing.T) {
	rules := ChangeRules("holdfast-read")
	count := func(source, name string) int {
		n := 0
		for _, rule := range rules {
			if strings.Contains(rule.Pattern, `"aws.`+serviceOf(source)+`"`) && strings.Contains(rule.Pattern, `"`+name+`"`) {
				n++
			}
		}
		return n
	}
	for source, calls := range events {
		for name, e := range calls {
			if e.anyDate {
				name = withoutDate(name) // which the pattern has as a prefix
			}
			if n := count(source, name); n != 1 {
				t.Errorf("%s of %s is in %d rules", name, source, n)
			}
		}
	}
	if count(SourceIAM, HeartbeatEvent) != 1 {
		t.Error("the heartbeat is not forwarded")
	}
}
