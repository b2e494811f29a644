package settings

import (
	"strings"
	"testing"

	"holdfast/internal/core/fact"
)

func TestAnAdministratorPolicyInRestoreIsAWarning(t *testing.T) {
	for arn, want := range map[string]int{
		"arn:aws:iam::aws:policy/AdministratorAccess":              1,
		"arn:aws-cn:iam::aws:policy/AdministratorAccess-Amplify":   1,
		"arn:aws:iam::aws:policy/IAMFullAccess":                    1,
		"arn:aws:iam::aws:policy/PowerUserAccess":                  1,
		"arn:aws:iam::aws:policy/job-function/SystemAdministrator": 1,
		"arn:aws:iam::123456789012:policy/platform-admin":          1,
		"arn:aws:iam::123456789012:policy/full-access":             1,
		"arn:aws:iam::123456789012:policy/admin-team/read-logs":    0,
		"arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy":             0,
		"arn:aws:iam::aws:policy/AmazonSQSFullAccess":              0,
	} {
		s := Default()
		s.Restore.Policies = []string{arn}
		warnings := s.Warnings()
		if len(warnings) != want || want == 1 && !strings.Contains(warnings[0], arn) {
			t.Errorf("%s gave %q", arn, warnings)
		}
	}
}

func TestSameRolesJoinsOnlyTheRolesOfOneList(t *testing.T) {
	const own, other = "arn:aws:iam::111111111111:", "arn:aws:iam::222222222222:"
	s := Default()
	s.SameRoles = [][]string{{"role/ci-old", "role/gha-*", other + "role/hub"}, {"role/data-a", "role/data-b"}}
	for principal, want := range map[string]bool{
		own + "role/ci-old":     true,
		own + "role/GHA-orders": true,
		other + "role/hub":      true,
		other + "role/gha-x":    false, // role/NAME means the holder's own account
		own + "user/gha-orders": false,
		own + "role/data-a":     false,
	} {
		got := s.SamePipeline("111111111111", fact.Actor{Principal: own + "role/ci-old"}, fact.Actor{Principal: principal})
		if got != want {
			t.Errorf("%s: got %v", principal, got)
		}
	}
}
