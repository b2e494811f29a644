package emulator

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// WorkloadLogs stands in for FilterLogEvents, since moto passes every line for most filter patterns. It applies a
// pattern of quoted terms, and refuses any other. As on AWS, a page covers a stretch of the log and may be empty, and a
// token is good only for the request that it came from. Change it only while no call is under way.
type WorkloadLogs struct {
	Groups map[LogGroup][]LogLine
}

// LogGroup is where a log is.
type LogGroup struct{ Account, Region, Name string }

// LogLine is one event. The JSON tags are the API's.
type LogLine struct {
	Millis  int64  `json:"timestamp"`
	Message string `json:"message"`
}

// LinesPerPage is how many lines a page looks at, whether or not they match.
const LinesPerPage = 3

// Write adds some lines to a group, which it creates if need be.
func (l *WorkloadLogs) Write(group LogGroup, at time.Time, messages ...string) {
	if l.Groups == nil {
		l.Groups = map[LogGroup][]LogLine{}
	}
	lines := l.Groups[group]
	for _, message := range messages {
		lines = append(lines, LogLine{at.UnixMilli(), message})
	}
	slices.SortStableFunc(lines, func(a, b LogLine) int { return cmp.Compare(a.Millis, b.Millis) })
	l.Groups[group] = lines
}

type filterRequest struct {
	LogGroupName, FilterPattern, NextToken string
	StartTime, EndTime                     int64
	Limit                                  int
}

func (l *WorkloadLogs) filter(call *Call) answer {
	const mostEvents = 10_000
	in := filterRequest{Limit: mostEvents}
	err := json.Unmarshal(call.Body, &in)
	passes := parseFilter(in.FilterPattern)
	if err != nil || passes == nil || in.Limit < 1 || in.Limit > mostEvents {
		return failed(call, http.StatusBadRequest, "InvalidParameterException", "invalid filter pattern or limit")
	}
	all, exists := l.Groups[LogGroup{call.account, call.Region, in.LogGroupName}]
	if !exists {
		return failed(call, http.StatusBadRequest, "ResourceNotFoundException", "The specified log group does not exist.")
	}
	lines := slices.DeleteFunc(slices.Clone(all), func(line LogLine) bool {
		return line.Millis < in.StartTime || in.EndTime != 0 && line.Millis > in.EndTime
	})

	token := in.NextToken
	in.NextToken = ""
	prefix := fmt.Sprintf("%.4x-", sha256.Sum256(fmt.Append(nil, in)))
	place, isOurs := strings.CutPrefix(cmp.Or(token, prefix+"0"), prefix)
	start, err := strconv.Atoi(place)
	if !isOurs || err != nil || start < 0 || start > len(lines) {
		return failed(call, http.StatusBadRequest, "InvalidParameterException", "The specified nextToken is invalid.")
	}
	end := min(start+min(LinesPerPage, in.Limit), len(lines))
	page := struct {
		Events    []LogLine `json:"events"`
		NextToken string    `json:"nextToken,omitempty"`
	}{Events: slices.DeleteFunc(lines[start:end], func(line LogLine) bool { return !passes(line.Message) })}
	if end < len(lines) {
		page.NextToken = prefix + strconv.Itoa(end)
	}
	body, _ := json.Marshal(page) // strings and numbers cannot fail
	return succeeded(body)
}

var (
	anyOfTerms = regexp.MustCompile(`^\?"[^"]+"( \?"[^"]+")*$`)
	allOfTerms = regexp.MustCompile(`^("[^"]+"( "[^"]+")*)?$`)
	quotedTerm = regexp.MustCompile(`"([^"]+)"`)
)

// parseFilter reads a pattern whose terms are all optional or all required. They match with their case. It returns nil
// for any other pattern.
func parseFilter(pattern string) func(message string) bool {
	isAnyOf := anyOfTerms.MatchString(pattern)
	if !isAnyOf && !allOfTerms.MatchString(pattern) {
		return nil
	}
	terms := quotedTerm.FindAllStringSubmatch(pattern, -1)
	return func(message string) bool {
		matched := 0
		for _, term := range terms {
			if strings.Contains(message, term[1]) {
				matched++
			}
		}
		return matched == len(terms) || isAnyOf && matched > 0
	}
}
