package settingsfile

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// form is the shape that a string must have.
type form struct {
	// pattern is compiled when it is first needed, since most settings are never given and every start would pay.
	pattern func() *regexp.Regexp
	want    string
}

func newForm(pattern, want string) form {
	compile := func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")$") }
	return form{sync.OnceValue(compile), want}
}

// otherHolder matches a holder that is no principal. A secret's or a repository's name may have slashes.
var otherHolder = "(" + strings.Join(append(fact.ResourceKinds(), fact.Addon), "|") + `)/\S+`

var (
	nameForm    = newForm(`[a-z][a-z0-9-]{2,23}`, "3 to 24 lower-case letters, digits and dashes")
	accountForm = newForm(AccountPattern, "a twelve-digit account id")
	orgForm     = newForm(OrganizationPattern, "an organization id such as o-a1b2c3d4e5")
	unitForm    = newForm(UnitPattern, "a root or unit id such as ou-ab12-cdef3456")
	regionForm  = newForm(RegionPattern, "a region such as eu-west-1")
	clusterForm = newForm(`[0-9A-Za-z][\w-]{0,99}`, "an EKS cluster's name")
	watchForm   = newForm(`([\d*]{1,12}:)?((role|user|group|serviceaccount/[\w*?-]+)/[\w+=,.@*?-]+|`+otherHolder+`)`,
		"role/NAME or ACCOUNT:role/NAME, with no path, or a resource such as bucket/NAME")
	holderForm = newForm(`(role|user|group|serviceaccount|cluster)/\S+|`+otherHolder,
		"a holder such as role/NAME or bucket/NAME")
	deployForm = newForm(`(arn:[\w-]+:iam::(\d{12}|\*):)?role/[\w+=,.@-][\w+=,.@*?-]*`,
		"role/NAME or a role's ARN, with no path, and not starting with a wildcard")
	policyForm   = newForm(`arn:[\w-]+:iam::(\d{12}|aws):policy/[\w+=,.@/-]+`, "a policy's whole ARN, with no wildcard")
	emailForm    = newForm(`[^@\s]+@[^@\s]+\.[^@\s]+`, "an email address")
	secretForm   = newForm(SecretPattern, "the name or ARN of a secret in Secrets Manager")
	keyForm      = newForm(`arn:[\w-]+:kms:[\w-]+:\d{12}:key/[\w-]+`, "a KMS key's ARN")
	boundaryForm = newForm(`[\w+=,.@/-]+`, "a policy's name, with its path if it has one; it must exist in each account")
	tagForm      = newForm(`[\w .:/=+@-]{1,128}`, "a tag key")
	tagValueForm = newForm(`[\pL\pN_ .:/=+@-]{1,256}`, "a tag value of up to 256 letters, digits, spaces and _.:/=+@-")
)

// check holds a value, if there is one, to a form.
func (r *reader) check(path, value string, f form) {
	if value != "" && !f.pattern().MatchString(value) {
		r.fail(path, fmt.Sprintf("%q is not %s", value, f.want))
	}
}

func (r *reader) need(path, value string, f form) {
	r.require(value != "", path, "is needed: "+f.want)
	r.check(path, value, f)
}

func (r *reader) each(path string, values []string, f form) {
	for i, value := range values {
		r.need(item(path, i), value, f)
		r.require(slices.Index(values, value) == i, item(path, i), "is given twice")
	}
}

func (r *reader) require(ok bool, path, message string) {
	if !ok {
		r.fail(path, message)
	}
}

func item(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func (r *reader) kind(path string, kind finding.Kind) {
	kinds := append(advice.Kinds(), finding.Hazard)
	r.require(slices.Contains(kinds, kind), path, fmt.Sprintf("%q is not one of %v", kind, kinds))
}

func (r *reader) validate(s *settings.Settings) {
	r.need(".name", s.Name, nameForm)
	r.validateReach(s)
	r.validateTimes(s)
	r.each(".owner_tags", s.OwnerTags, tagForm)
	for i, roles := range s.SameRoles {
		r.require(len(roles) >= 2, item(".same_roles", i), "needs two roles or more")
		r.each(item(".same_roles", i), roles, deployForm)
	}
	r.each(".watch", s.Watch, watchForm)
	r.validateEmail(s)
	r.require(s.Summary.Hour >= 0 && s.Summary.Hour < 24, ".summary.hour", "must be from 0 to 23, in UTC")
	r.validateResources(s)
	r.validateMutes(s.Mutes)
	r.validateSlack(s.Slack)
	r.validatePagerDuty(s.PagerDuty)
	r.validateRestore(s.Restore)
}

// maxTags leaves room, within AWS's fifty, for the tags that Holdfast, CDK and an organization add.
const maxTags = 40

func (r *reader) validateResources(s *settings.Settings) {
	r.check(".kms_key", s.KMSKey, keyForm)
	r.check(".permissions_boundary", s.PermissionsBoundary, boundaryForm)
	r.require(!s.ProtectTable || !s.ExistingTable, ".protect_table",
		"the stack cannot change an existing table: use aws dynamodb update-table --deletion-protection-enabled")
	r.require(s.SnapshotConcurrency >= 2 && s.SnapshotConcurrency <= 1000, ".snapshot_concurrency",
		"must be from 2 to 1000, which is what Lambda takes")
	r.require(len(s.Tags) <= maxTags, ".tags", fmt.Sprintf("may hold at most %d tags", maxTags))

	// IAM ignores the case of a tag's key.
	seen := map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		at, folded := ".tags."+key, strings.ToLower(key)
		r.need(at, key, tagForm)
		r.need(at, s.Tags[key], tagValueForm)
		r.require(!strings.HasPrefix(folded, "aws:"), at, "keys that start with aws: are AWS's own")
		r.require(folded != settings.TemplateTag, at, "is the tag that carries the member template's version")
		r.require(!strings.EqualFold(key, s.Restore.Tag), at, "is the tag that opts a role in to restore")
		r.require(!seen[folded], at, "is given twice, in different cases")
		seen[folded] = true
	}
}

func (r *reader) validateMutes(mutes []settings.Mute) {
	for i, m := range mutes {
		at := item(".mutes", i)
		selects := m.Kind != "" || m.Account != "" || m.Holder != "" || m.Actor != "" || m.Policy != ""
		r.require(selects, at, "needs a kind, an account, a holder, a policy or an actor")
		r.require(strings.TrimSpace(m.Reason) != "", at+".reason", "every mute needs a reason")
		r.require(!m.Expires.Time.IsZero(), at+".expires", "every mute needs an expiry, such as 2027-01-31")
		r.check(at+".account", m.Account, accountForm)
		r.check(at+".holder", m.Holder, holderForm)
		if m.Kind != "" {
			r.kind(at+".kind", m.Kind)
		}
	}
}

func (r *reader) validateReach(s *settings.Settings) {
	r.check(".organization.id", s.Organization.ID, orgForm)
	r.each(".organization.units", s.Organization.Units, unitForm)
	r.require(len(s.Organization.Units) == 0 || s.Organization.ID != "", ".organization.units", "needs organization.id")
	r.each(".organization.exclude", s.Organization.Exclude, accountForm)
	r.require(len(s.Organization.Exclude) == 0 || s.Organization.ID != "", ".organization.exclude",
		"needs organization.id; without one, only the listed accounts are audited")
	r.each(".regions", s.Regions, regionForm)
	ids := s.AccountIDs()
	for i, id := range ids {
		at := item(".accounts", i)
		r.need(at+".id", id, accountForm)
		r.require(slices.Index(ids, id) == i, at, "is given twice")
		r.require(!s.Excludes(id), at+".id", "is also in organization.exclude")
	}
	for i, c := range s.Clusters {
		at := item(".clusters", i)
		r.need(at+".name", c.Name, clusterForm)
		r.check(at+".account", c.Account, accountForm)
		r.require(!s.Excludes(c.Account), at+".account", "is in organization.exclude, so the bus would refuse its events")
		r.check(at+".region", c.Region, regionForm)
		r.require(slices.Index(s.Clusters, c) == i, at, "is given twice")
	}
}

func (r *reader) validateTimes(s *settings.Settings) {
	w, keep := s.Windows, s.Retention
	r.require(w.FlapCount >= 1, ".windows.flap_count", "must be at least 1")
	r.require(w.SilentCount >= 1 && w.SilentCount <= 40, ".windows.silent_count",
		"must be from 1 to 40, the most refusals of one call that are read")
	r.require(keep.History.D() >= 4*w.Reach(), ".retention.history",
		"must be at least "+finding.Duration(4*w.Reach())+" for these windows")
	r.require(keep.Denials.D() >= w.Reach(), ".retention.denials",
		"must be at least "+finding.Duration(w.Reach())+" for these windows")
	days := []int{
		1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653,
	}
	r.require(keep.Logs%settings.Day == 0 && slices.Contains(days, int(keep.Logs/settings.Day)), ".retention.logs",
		fmt.Sprintf("CloudWatch Logs takes only these numbers of days: %v", days))
}

func (r *reader) validateRestore(s settings.Restore) {
	modes := []settings.RestoreMode{settings.RestoreOff, settings.RestoreDryRun, settings.RestoreAuto}
	r.require(slices.Contains(modes, s.Mode), ".restore.mode", "must be off, dry-run or auto")
	r.each(".restore.deploy_roles", s.DeployRoles, deployForm)
	r.each(".restore.policies", s.Policies, policyForm)
	r.need(".restore.tag", s.Tag, tagForm)
	r.require(s.HourlyCap >= 1 && s.HourlyCap <= 1000, ".restore.hourly_cap", "must be from 1 to 1000")
	if s.Mode == settings.RestoreDryRun || s.Mode == settings.RestoreAuto {
		r.require(len(s.DeployRoles) > 0, ".restore.deploy_roles", "must name at least one role while restore is on")
		r.require(len(s.Policies) > 0, ".restore.policies", "must name at least one policy while restore is on")
	}
}
