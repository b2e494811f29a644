package settings

import (
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// RestoreMode is how far automatic restore may go.
type RestoreMode string

// The restore modes.
const (
	RestoreOff    RestoreMode = "off"
	RestoreDryRun RestoreMode = "dry-run"
	RestoreAuto   RestoreMode = "auto"
)

// Restore is what automatic restore is allowed to do.
type Restore struct {
	Mode        RestoreMode `json:"mode"`
	DeployRoles []string    `json:"deploy_roles"`
	Policies    []string    `json:"policies"`
	Tag         string      `json:"tag"`
	HourlyCap   int         `json:"hourly_cap"`
	Cooldown    Duration    `json:"cooldown"`
}

// OptIn is the value that the restore tag must have.
const OptIn = "true"

// Warnings lists the settings that are valid but dangerous, each as a sentence that starts with its key.
func (s *Settings) Warnings() []string {
	var warnings []string
	for _, arn := range s.Restore.Policies {
		if looksLikeAdministrator(fact.Grant(arn)) {
			warnings = append(warnings, fmt.Sprintf("restore.policies lists %s, which by its name is an administrator "+
				"policy. Restore could give it back to a role that was meant to lose it.", arn))
		}
	}
	return warnings
}

// looksLikeAdministrator reports whether a policy's name says that it controls the account, or lets its holder take
// control. The name is all that there is to go by, since settings are read without calling AWS.
func looksLikeAdministrator(policy fact.Grant) bool {
	name := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(policy.Name()))
	marks := []string{"admin", "poweruser", "superuser", "iamfullaccess", "organizationsfullaccess"}
	hasMark := slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(name, mark) })
	return hasMark || name == "fullaccess"
}

// IsRestorer reports whether the actor is the account's own restore role.
func (s *Settings) IsRestorer(account string, a fact.Actor) bool {
	arn, _ := fact.ParseARN(a.Principal)
	return arn.Account == account && strings.EqualFold(arn.Resource, "role/"+s.RestoreRole())
}

// IsDeployRole reports whether a principal in an account is on the list of deploy roles.
func (r *Restore) IsDeployRole(account string, a fact.Actor) bool {
	return listsRole(r.DeployRoles, account, a)
}

// SamePipeline reports whether two actors in an account are one principal, or roles that the settings say are one.
func (s *Settings) SamePipeline(account string, a, b fact.Actor) bool {
	listsBoth := func(roles []string) bool { return listsRole(roles, account, a) && listsRole(roles, account, b) }
	return a.SamePrincipal(b) || slices.ContainsFunc(s.SameRoles, listsBoth)
}

// listsRole reports whether an actor is one of some roles. An item is a role's ARN, or role/NAME for that name in the
// account itself; either may hold wildcards.
func listsRole(roles []string, account string, a fact.Actor) bool {
	arn, _ := fact.ParseARN(a.Principal)
	if !strings.HasPrefix(arn.Resource, "role/") {
		return false
	}
	listedByName := arn.Account == account && matches(roles, arn.Resource)
	return listedByName || matches(roles, a.Principal)
}
