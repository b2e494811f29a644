package doctor

import (
	"errors"
	"testing"
)

const kms = "kms.amazonaws.com"

// management is a trail of the management events that pass some more conditions.
func management(conditions ...Condition) Trail {
	selector := append(Selector{{Field: CategoryField, Equals: []string{Management}}}, conditions...)
	return Trail{GlobalEvents: true, Selectors: []Selector{selector}}
}

func only(field string, values ...string) Condition { return Condition{Field: field, Equals: values} }

func without(field string, values ...string) Condition {
	return Condition{Field: field, NotEquals: values}
}

func TestEachWayThatTrailsLeaveEventsOut(t *testing.T) {
	const fine, noKMS = "ok: a trail is logging", "fault: the trail in eu-west-1 leaves out events of " + kms
	dataOnly := Trail{GlobalEvents: true, Selectors: []Selector{{only(CategoryField, "Data")}}}
	for name, c := range map[string]struct {
		trails []Trail
		want   string
	}{
		"none":             {nil, "fault: no trail is logging"},
		"data events only": {[]Trail{dataOnly}, "fault: the trail in eu-west-1 logs no management events"},
		"reads only": {
			[]Trail{management(only(ReadOnlyField, "true"))}, "fault: the trail in eu-west-1 logs only reads",
		},
		"all but reads": {
			[]Trail{management(without(ReadOnlyField, "true"))}, "fault: the trail in eu-west-1 logs only writes",
		},
		"KMS by its name":  {[]Trail{management(without(SourceField, kms))}, noKMS},
		"KMS by its start": {[]Trail{management(Condition{Field: SourceField, NotStartsWith: []string{"km"}})}, noKMS},
		"KMS's reads":      {[]Trail{management(without(SourceField, kms)), management(only(ReadOnlyField, "false"))}, noKMS},
		"all but one service": {
			[]Trail{management(only(SourceField, kms))}, "fault: the trail in eu-west-1 leaves out events of ",
		},
		"one caller": {
			[]Trail{management(without("userIdentity.arn", "arn:aws:iam::111111111111:role/ci"))},
			"fault: the trail in eu-west-1 logs no management events, or only some callers'",
		},
		"a service that matters only for denials": {
			[]Trail{management(without(SourceField, "rdsdata.amazonaws.com"))},
			"warning: the trail in eu-west-1 leaves out events of rdsdata.amazonaws.com, so denials",
		},
		"the services that it does not name": {
			[]Trail{management(only(SourceField, watchedSources()...))},
			"warning: the trail in eu-west-1 leaves out events of other services",
		},
		"nothing, with KMS in a second trail": {
			[]Trail{management(without(SourceField, kms)), management(only(SourceField, kms))}, fine,
		},
		"nothing, with reads and writes apart": {
			[]Trail{management(only(ReadOnlyField, "true")), management(only(ReadOnlyField, "false"))}, fine,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, a := organization()
			a.trails = map[string][]Trail{"eu-west-1": c.trails}
			expect(t, s, a, "trail", c.want, fine)
		})
	}
}

func TestGlobalServicesAreNeededOnlyInIAMsRegion(t *testing.T) {
	s, a := organization()
	regional := management()
	regional.GlobalEvents = false
	a.trails = map[string][]Trail{"eu-west-1": {regional}, "us-east-1": {regional}}
	expect(t, s, a, "trail", "ok", "fault: the trail in us-east-1 leaves out global services")
}

func TestWithDenialsOffOnlyTheWatchedServicesAreNeeded(t *testing.T) {
	s, a := organization()
	s.Denials = false
	a.trails = map[string][]Trail{"eu-west-1": {management(without(SourceField, "rdsdata.amazonaws.com"))}}
	expect(t, s, a, "trail", "ok", "ok")
}

func TestATrailThatCannotBeReadMattersOnlyIfTheOthersLeaveAGap(t *testing.T) {
	s, a := organization()
	a.trails = map[string][]Trail{"eu-west-1": {management(without(SourceField, kms))}}
	a.err = errors.New("AccessDenied")
	expect(t, s, a, "trail", "fault: could not be checked", "ok")
}
