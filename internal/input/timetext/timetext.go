// Package timetext reads a time as consoles, query tools and people write it. It refuses what could mean two
// moments, such as 3/2/2026 or the zone CST.
package timetext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

// Time is a moment, and how much its text said.
type Time struct {
	// UTC is the moment. A text with no zone is read as UTC.
	UTC        time.Time
	HasZone    bool
	HasSeconds bool
}

// ErrNotATime is the error for a text in no known form.
var ErrNotATime = errors.New("is not like 2026-03-02T09:10:04Z")

var (
	// clock matches the time of day with whatever stands around it: the date before, and the zone or year after.
	clock = regexp.MustCompile(`(?i)^(.*?)(?:[ ,]+|T)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([ap])\.?m\b\.?)?(.*)$`)
	// epoch matches seconds, milliseconds, microseconds or nanoseconds since 1970.
	epoch    = regexp.MustCompile(`^(\d{10})(?:\.(\d{1,9})|((?:\d{3}){0,3}))$`)
	lastYear = regexp.MustCompile(`(?:^| )(\d{4})$`)
	// filler matches the parts of a date that say nothing more: a weekday, "at", and punctuation.
	filler  = regexp.MustCompile(`(?i)\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\bat\b|[,.@/-]`)
	ordinal = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
)

// dateLayouts have either a month's name or the year first, so that day and month cannot be mistaken for each other.
var dateLayouts = []string{"2006 1 2", "January 2 2006", "Jan 2 2006", "2 January 2006", "2 Jan 2006", "2006 Jan 2"}

// Parse reads a date and a time of day, with or without a zone, or a count since 1970. Its error is a phrase that
// follows the text in a sentence.
func Parse(text string) (Time, error) {
	parsed, err := parse(strings.Join(strings.Fields(text), " "))
	if err == nil && !fact.IsEventTime(parsed.UTC) {
		return Time{}, ErrNotATime
	}
	return parsed, err
}

func parse(text string) (Time, error) {
	if usual, err := time.Parse(time.RFC3339, text); err == nil {
		return Time{UTC: usual.UTC(), HasZone: true, HasSeconds: true}, nil
	}
	if match := epoch.FindStringSubmatch(text); match != nil {
		sinceEpoch, err := time.ParseDuration(match[1] + "." + match[2] + match[3] + "0s")
		if err != nil {
			return Time{}, ErrNotATime
		}
		return Time{UTC: time.Unix(0, 0).Add(sinceEpoch).UTC(), HasZone: true, HasSeconds: true}, nil
	}
	match := clock.FindStringSubmatch(text)
	if match == nil {
		return Time{}, ErrNotATime
	}
	return fromParts(match[1], timeOfDay{match[2], match[3], match[4], strings.ToUpper(match[5])}, match[6])
}

// timeOfDay is a clock's parts as text. The last two may be empty, and half is A or P.
type timeOfDay struct{ hour, minute, second, half string }

func (t timeOfDay) layoutAndText() (layout, text string) {
	layout, text = "15:04", t.hour+":"+t.minute
	if t.half != "" {
		layout = "3:04"
	}
	if t.second != "" {
		layout, text = layout+":05", text+":"+t.second
	}
	if t.half != "" {
		layout, text = layout+" PM", text+" "+t.half+"M"
	}
	return layout, text
}

func fromParts(date string, clock timeOfDay, zoneText string) (Time, error) {
	if year := lastYear.FindStringSubmatch(zoneText); year != nil { // as date(1) prints it
		date, zoneText = date+" "+year[1], strings.TrimSuffix(zoneText, year[0])
	}
	zoneText = strings.Trim(zoneText, " ,")
	zone, err := parseZone(zoneText)
	if err != nil {
		return Time{}, err
	}
	date = ordinal.ReplaceAllString(filler.ReplaceAllString(date, " "), "$1")
	date = strings.Replace(strings.Join(strings.Fields(date), " "), "Sept ", "Sep ", 1)
	clockLayout, clockText := clock.layoutAndText()
	for _, layout := range dateLayouts {
		when, err := time.ParseInLocation(layout+" "+clockLayout, date+" "+clockText, zone)
		if err == nil {
			return Time{UTC: when.UTC(), HasZone: zoneText != "", HasSeconds: clock.second != ""}, nil
		}
	}
	return Time{}, ErrNotATime
}

// offset matches a zone that is given in hours from UTC. A name in brackets may follow, as in a browser's times.
var offset = regexp.MustCompile(`(?i)^\(?(?:UTC|GMT)? ?([+-])(\d\d?)(?::?(\d\d))?\)?(?: \(?[a-z ]+\)?)?$`)

// zoneHours has the abbreviations that mean one offset. CST, IST and BST are not among them.
var zoneHours = map[string]int{
	"": 0, "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2,
	"MSK": 3, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"BRT": -3, "EDT": -4, "EST": -5, "CDT": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "AKDT": -8, "AKST": -9,
	"HST": -10,
}

func parseZone(text string) (*time.Location, error) {
	const secondsPerHour, secondsPerMinute = 3600, 60
	text = strings.Replace(text, "\u2212", "-", 1) // a typeset minus
	if match := offset.FindStringSubmatch(text); match != nil {
		hours, _ := strconv.Atoi(match[1] + match[2])   // the pattern allows only digits
		minutes, _ := strconv.Atoi(match[1] + match[3]) // zero if there are none
		seconds := hours*secondsPerHour + minutes*secondsPerMinute
		if (time.Duration(seconds) * time.Second).Abs() <= fact.MaxZoneOffset {
			return time.FixedZone(text, seconds), nil
		}
	}
	name := strings.Trim(text, "()")
	if hours, known := zoneHours[strings.ToUpper(name)]; known {
		return time.FixedZone(name, hours*secondsPerHour), nil
	}
	if strings.Contains(name, "/") { // such as Europe/Paris, which Athena prints
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("has the zone %q, which is not one known offset such as UTC-06:00", name)
}
