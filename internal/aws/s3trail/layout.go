package s3trail

import (
	"regexp"
	"strings"
	"time"

	"holdfast/internal/input/scan"
)

// accountFolder matches a folder at or under one account's: PREFIX/AWSLogs/[ORGANIZATION/]ACCOUNT/SERVICE/REGION/DATE.
var accountFolder = regexp.MustCompile(`(?:^|/)AWSLogs/(?:o-[a-z0-9]+/)?(\d{12})/(?:([^/]+)/(?:([^/]+)/(.*))?)?$`)

// lateness is how long after an event its file may be delivered. Files are sorted by the day of delivery.
const lateness = 3 * time.Hour

// place is what a folder's name says about everything under it. A part that it does not reach is empty.
type place struct {
	account, service, region string
	from, to                 time.Time
}

// dateFolders lists how the folders for a year, a month and a day are named, and how long each is.
var dateFolders = []struct {
	layout              string
	years, months, days int
}{
	{"2006/", 1, 0, 0},
	{"2006/01/", 0, 1, 0},
	{"2006/01/02/", 0, 0, 1},
}

func placeOf(folder string) place {
	parts := accountFolder.FindStringSubmatch(folder)
	if parts == nil {
		return place{}
	}
	p := place{account: parts[1], service: parts[2], region: parts[3]}
	for _, unit := range dateFolders {
		if start, err := time.Parse(unit.layout, parts[4]); err == nil {
			p.from = start.Add(-lateness)
			p.to = start.AddDate(unit.years, unit.months, unit.days).Add(-time.Nanosecond)
		}
	}
	return p
}

// wanted reports whether a folder can hold a record in the scope. One that is not laid out as a trail's can.
func wanted(folder string, scope scan.Scope) bool {
	p := placeOf(folder)
	isTrail := p.service == "" || p.service == "CloudTrail" // and not its digests, its Insights or another service's logs
	inTime := p.from.IsZero() || scope.Overlaps(p.from, p.to)
	return isTrail && inTime && scope.HasAccount(p.account) && scope.HasRegion(p.region)
}

// readsAll reports whether all that lies under a folder is wanted, so that one listing can take in its subfolders.
func readsAll(folder string, scope scan.Scope) bool {
	p := placeOf(folder)
	switch {
	case p.region == "" || !strings.HasSuffix(folder, "/"):
		return false
	case p.from.IsZero():
		return scope.Since.IsZero() && scope.Until.IsZero()
	}
	return scope.Overlaps(p.from, p.from) && scope.Overlaps(p.to, p.to)
}
