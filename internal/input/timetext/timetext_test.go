package timetext

import (
	"strings"
	"testing"
	"time"
)

func TestOneMomentInManySpellings(t *testing.T) {
	want := time.Date(2026, 3, 2, 21, 10, 0, 0, time.UTC)
	for text, said := range map[string]string{
		"2026-03-02T21:10:00Z":                   "zone seconds",
		"2026-03-02 13:10:00-0800":               "zone seconds",
		"2026-03-02 21:10:00.000 UTC":            "zone seconds",
		"2026-03-02 21:10:00 +0000 UTC":          "zone seconds",
		"2026-03-02, 01:10:00 PM PST":            "zone seconds",
		"March 02, 2026, 14:10 (UTC-07:00)":      "zone",
		"March 03, 2026, 02:40:00 (UTC+05:30)":   "zone seconds",
		"March 2, 2026, 17:40:00 (UTC−03:30)":    "zone seconds",
		"March 2, 2026, 21:10:00 (UTC)":          "zone seconds",
		"Mar 2nd, 2026 at 4:10\u202fpm EST":      "zone",
		"Monday, 2 March 2026 22:10:00 GMT+1":    "zone seconds",
		"Mon, 02 Mar 2026 21:10:00 GMT":          "zone seconds",
		"Mon Mar  2 22:10:00 CET 2026":           "zone seconds",
		"Mon Mar 02 2026 14:10:00 GMT-0700 (MT)": "zone seconds",
		"Mar 2, 2026 @ 21:10:00.000":             "seconds",
		"2026/03/02 21:10":                       "",
		"1772485800":                             "zone seconds",
		"1772485800.0":                           "zone seconds",
		"1772485800000":                          "zone seconds",
	} {
		got, err := Parse(text)
		if err != nil || got != (Time{want, strings.Contains(said, "zone"), strings.Contains(said, "seconds")}) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestWhatCouldMeanTwoMomentsIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"3/2/2026 9:10":               "is not like",
		"02.03.2026 09:10:00 UTC":     "is not like",
		"March 2, 2026":               "is not like",
		"February 30, 2026, 09:10":    "is not like",
		"March 2, 2026, 09:10 CST":    `the zone "CST"`,
		"March 2, 2026, 09:10 UTC+40": `the zone "UTC+40"`,
		"46083.38":                    "is not like",
	} {
		if got, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}
