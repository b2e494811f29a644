// Package settings is the one description of a Holdfast installation, shared by the stack, its functions and the CLI.
// The JSON tags are the keys of the settings file.
package settings

import (
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/policy"
)

// Settings is the whole file. Start from Default: the zero value is not usable.
type Settings struct {
	Name                string           `json:"name"`
	Organization        Organization     `json:"organization"`
	Accounts            []Account        `json:"accounts"`
	Regions             []string         `json:"regions"`
	Clusters            []Cluster        `json:"clusters"`
	Denials             bool             `json:"denials"`
	WorkloadLogs        bool             `json:"workload_logs"`
	Windows             Windows          `json:"windows"`
	Retention           Retention        `json:"retention"`
	OwnerTags           []string         `json:"owner_tags"`
	SameRoles           [][]string       `json:"same_roles"`
	Watch               []string         `json:"watch"`
	Mutes               []Mute           `json:"mutes"`
	Email               Emails           `json:"email"`
	EmailSeverity       finding.Severity `json:"email_severity"`
	AlarmEmail          Emails           `json:"alarm_email"`
	TopicIsEnough       bool             `json:"topic_is_enough"`
	Summary             Summary          `json:"summary"`
	Slack               Slack            `json:"slack"`
	PagerDuty           PagerDuty        `json:"pagerduty"`
	Restore             Restore          `json:"restore"`
	KMSKey              string           `json:"kms_key"`
	PermissionsBoundary string           `json:"permissions_boundary"`
	ExistingTable       bool             `json:"existing_table"`
	ProtectTable        bool             `json:"protect_table"`
	SnapshotConcurrency int              `json:"snapshot_concurrency"`
	Tags                Tags             `json:"tags"`
}

// Tags go on every resource that takes tags, in every template.
type Tags map[string]string

// Organization says whose events the audit bus accepts, and where the member template is rolled out.
type Organization struct {
	ID                string   `json:"id"`
	Units             []string `json:"units"`
	Exclude           []string `json:"exclude"`
	ManagementAccount bool     `json:"management_account"`
}

// Account is an audited account.
type Account struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Denials *bool  `json:"denials"`
}

// Cluster is an EKS cluster whose audit log is relayed. An empty account or region is the stack's own.
type Cluster struct {
	Account string `json:"account"`
	Region  string `json:"region"`
	Name    string `json:"name"`
}

// Windows are the times and counts in the rules.
type Windows struct {
	Settle      Duration `json:"settle"`
	RunPause    Duration `json:"run_pause"`
	RunLimit    Duration `json:"run_limit"`
	Survive     Duration `json:"survive"`
	Rollback    Duration `json:"rollback"`
	Rollout     Duration `json:"rollout"`
	Listing     Duration `json:"listing"`
	SelfErase   Duration `json:"self_erase"`
	Gap         Duration `json:"gap"`
	Flap        Duration `json:"flap"`
	SlowFlap    Duration `json:"slow_flap"`
	FlapCount   int      `json:"flap_count"`
	DenialOnset Duration `json:"denial_onset"`
	SilentSpan  Duration `json:"silent_span"`
	SilentCount int      `json:"silent_count"`
	SilentQuiet Duration `json:"silent_quiet"`
}

// Retention is how long things are kept.
type Retention struct {
	History Duration `json:"history"`
	Denials Duration `json:"denials"`
	Logs    Duration `json:"logs"`
}

// TemplateVersion counts the changes to the member template, and TemplateTag carries it on
// the read role, where a snapshot sees it.
const (
	TemplateVersion = "3"
	TemplateTag     = "holdfast:template"
)

// WorkloadLogsTag is on the read role of a member that lets Holdfast search its logs.
const WorkloadLogsTag = "holdfast:workload-logs"

// Default returns the settings of an installation with no file.
func Default() Settings {
	const minute, hour = Duration(time.Minute), Duration(time.Hour)
	return Settings{
		Name:    "holdfast",
		Denials: true,
		Windows: Windows{
			Settle: minute, RunPause: 2 * minute, RunLimit: hour, Survive: hour, Rollback: hour, Listing: hour,
			SelfErase: hour, Gap: 15 * minute, Flap: 26 * hour, SlowFlap: 30 * Day, FlapCount: 2,
			DenialOnset: 15 * minute, SilentSpan: 10 * minute, SilentCount: 5, SilentQuiet: 2 * hour, Rollout: 6 * minute,
		},
		Retention:     Retention{History: 400 * Day, Denials: 7 * Day, Logs: 90 * Day},
		OwnerTags:     []string{"holdfast:stack", "stack"},
		Slack:         Slack{Severity: finding.Medium, Burst: 3, DigestWindow: 5 * minute},
		PagerDuty:     PagerDuty{Region: PagerDutyUS, Severity: finding.Medium},
		EmailSeverity: finding.Low,
		Summary:       Summary{Enabled: true, Hour: 8},
		Restore:       Restore{Mode: RestoreOff, Tag: "holdfast:restore", HourlyCap: 10, Cooldown: Day},
		// A new account may run only ten functions at once, and a snapshot keeps one busy for minutes.
		SnapshotConcurrency: 3,
	}
}

// IsOrganization reports whether other accounts send their events to this installation.
func (s *Settings) IsOrganization() bool { return s.Organization.ID != "" || len(s.Accounts) > 0 }

// Excludes reports whether an account of the organization is left out of the audit.
func (s *Settings) Excludes(id string) bool { return slices.Contains(s.Organization.Exclude, id) }

// AccountIDs lists the accounts that the settings name.
func (s *Settings) AccountIDs() []string {
	var ids []string
	for _, a := range s.Accounts {
		ids = append(ids, a.ID)
	}
	return ids
}

// AllRegions lists the regions that events are collected from, for a stack in a home region: that one, the one with
// IAM's events, those in the settings, and those of the clusters.
func (s *Settings) AllRegions(home string) []string {
	regions := []string{home}
	add := func(region string) {
		if region != "" && !slices.Contains(regions, region) {
			regions = append(regions, region)
		}
	}
	add(fact.IAMRegion(home))
	for _, region := range s.Regions {
		add(region)
	}
	for _, c := range s.Clusters {
		add(c.Region)
	}
	return regions
}

func (s *Settings) account(id string) Account {
	if i := slices.IndexFunc(s.Accounts, func(a Account) bool { return a.ID == id }); i >= 0 {
		return s.Accounts[i]
	}
	return Account{ID: id}
}

// AccountName is the name that the settings give an account, if any.
func (s *Settings) AccountName(id string) string { return s.account(id).Name }

// KeepsDenials reports whether an account's denials are collected.
func (s *Settings) KeepsDenials(id string) bool {
	if own := s.account(id).Denials; own != nil {
		return *own
	}
	return s.Denials
}

// Watches reports whether a holder is on the watch list. An item is a pattern for role/NAME or ACCOUNT:role/NAME.
func (s *Settings) Watches(account string, h fact.Holder) bool {
	return matches(s.Watch, string(h)) || matches(s.Watch, account+":"+string(h))
}

func matches(patterns []string, text string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return policy.MatchFold(p, text) })
}
