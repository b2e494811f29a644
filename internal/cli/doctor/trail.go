package doctor

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/cloudtrail"
)

// Trail is a trail that is logging in some region.
type Trail struct {
	// GlobalEvents says that it includes the events of global services, such as IAM.
	GlobalEvents bool
	// OfOrganization says that it logs every account in the organization.
	OfOrganization bool
	// Selectors choose its events: it logs those that any one of them takes.
	Selectors []Selector
}

// Selector is one of CloudTrail's advanced event selectors. It takes an event that passes all of its conditions.
type Selector []Condition

// Condition tests one field of an event. The value must fit one of the first three lists, if any is given, and none of
// the last three.
type Condition struct {
	Field                                 string
	Equals, StartsWith, EndsWith          []string
	NotEquals, NotStartsWith, NotEndsWith []string
}

// The fields by which a trail selects management events.
const (
	CategoryField = "eventCategory"
	SourceField   = "eventSource"
	ReadOnlyField = "readOnly"
)

// Management is the category of the events that Holdfast reads.
const Management = "Management"

func (c Condition) passes(value string) bool {
	fits := func(whole, prefixes, suffixes []string) bool {
		return slices.Contains(whole, value) ||
			slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(value, prefix) }) ||
			slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(value, suffix) })
	}
	selectsAll := len(c.Equals)+len(c.StartsWith)+len(c.EndsWith) == 0
	selected := selectsAll || fits(c.Equals, c.StartsWith, c.EndsWith)
	return selected && !fits(c.NotEquals, c.NotStartsWith, c.NotEndsWith)
}

// takesAll reports whether the selector takes all of a service's management reads, or all of its writes. A condition on
// any other field, such as the caller's ARN, leaves some of them out.
func (s Selector) takesAll(source string, readOnly bool) bool {
	event := map[string]string{CategoryField: Management, SourceField: source, ReadOnlyField: strconv.FormatBool(readOnly)}
	for _, condition := range s {
		value, known := event[condition.Field]
		if !known || !condition.passes(value) {
			return false
		}
	}
	return true
}

// leftOut lists those of some services whose reads, or whose writes, no selector takes all of.
func leftOut(selectors []Selector, sources []string, readOnly bool) []string {
	return slices.DeleteFunc(slices.Clone(sources), func(source string) bool {
		return slices.ContainsFunc(selectors, func(s Selector) bool { return s.takesAll(source, readOnly) })
	})
}

// partlyLeftOut lists those of some services of which the selectors miss the reads, the writes or both.
func partlyLeftOut(selectors []Selector, sources []string) []string {
	missed := slices.Concat(leftOut(selectors, sources, false), leftOut(selectors, sources, true))
	slices.Sort(missed)
	return slices.Compact(missed)
}

// watchedSources lists the services that have a call which Holdfast understands.
func watchedSources() []string {
	var sources []string
	for _, name := range cloudtrail.EventNames() {
		sources = append(sources, cloudtrail.EventSources(name)...)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// otherSources lists what to try some selectors on, to learn whether they miss any service at all: each name or part of
// a name that they exclude, and one that stands for the services which they do not name.
func otherSources(selectors []Selector) []string {
	sources := []string{"other services"}
	for _, condition := range slices.Concat(selectors...) {
		if condition.Field == SourceField {
			sources = slices.Concat(sources, condition.NotEquals, condition.NotStartsWith, condition.NotEndsWith)
		}
	}
	return sources
}

// gap is something that a region's trails leave out, and how to mend that.
type gap struct{ detail, fix string }

// findGap returns the largest gap in the events that Holdfast needs from a region, or nil. The trails count together,
// since EventBridge gets an event that any of them logs.
func findGap(trails []Trail, region string) *gap {
	selectors, watched := selectorsFor(trails, region), watchedSources()
	noWrites := len(leftOut(selectors, watched, false)) == len(watched)
	noReads := len(leftOut(selectors, watched, true)) == len(watched)
	missed := partlyLeftOut(selectors, watched)
	theTrail := "the trail in " + region

	switch {
	case len(trails) == 0:
		return &gap{"no trail is logging in " + region, "EventBridge gets CloudTrail events only while a trail logs " +
			"them: create a multi-region trail, or start the one that is there."}
	case len(selectors) == 0:
		return &gap{theTrail + " leaves out global services, and so all of IAM", "Include global service events."}
	case noWrites && noReads:
		return &gap{theTrail + " logs no management events, or only some callers' or some calls'",
			"Log all read and write management events."}
	case noWrites:
		return &gap{theTrail + " logs only reads", "Log write management events too: every change is a write."}
	case noReads:
		return &gap{theTrail + " logs only writes",
			"Log read management events too: listings, denied reads and the heartbeat are reads."}
	case len(missed) > 0:
		return &gap{theTrail + " leaves out events of " + finding.List(missed, len(missed)),
			"Take the exclusion out of its event selectors, or add a trail that logs them. " +
				"Until then Holdfast misses those services' changes and denials."}
	default:
		return nil
	}
}

// selectorsFor gathers the selectors of the trails that count in a region. In IAM's region, a trail counts only if it
// includes global services.
func selectorsFor(trails []Trail, region string) []Selector {
	var selectors []Selector
	for _, trail := range trails {
		if trail.GlobalEvents || region != fact.IAMRegion(region) {
			selectors = append(selectors, trail.Selectors...)
		}
	}
	return selectors
}

func (d *Doctor) checkTrail(ctx context.Context, id string, account Account, region string) {
	result := d.about("trail", id)
	trails, err := account.Trails(ctx, region)
	found := findGap(trails, region)
	selectors := selectorsFor(trails, region)
	unwatched := partlyLeftOut(selectors, otherSources(selectors))

	switch {
	case found != nil && err != nil: // a trail that could not be read may fill the gap
		result.failed(err)
	case found != nil:
		result.fault(found.detail, found.fix)
	case len(unwatched) > 0 && d.Settings.KeepsDenials(id):
		result.warning("the trail in "+region+" leaves out events of "+finding.List(unwatched, len(unwatched))+
			", so denials there are not seen", "If they matter, take the exclusion out of its event selectors.")
	default:
		result.ok("a trail is logging in " + region)
	}
}
