package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"holdfast/internal/input/timetext"
)

// What to do about an export that has too little.
const (
	addMessage  = "Add @message to the query's fields."
	saveRecords = "save whole records, as `aws cloudtrail lookup-events --output json` does with no --query"
)

var errNoAuditTime = errors.New("an audit event has no time; add @timestamp or @message to the query's fields")

var (
	// cliTable matches the top of the AWS CLI's --output table, and the operation that it names.
	cliTable = regexp.MustCompile(`^-{8,}\s+\|\s*(LookupEvents|FilterLogEvents|GetLogEvents|GetQueryResults)\s*\|`)
	// cliYAML matches the top of --output yaml and yaml-stream, and the list that it holds.
	cliYAML = regexp.MustCompile(`^(?:- )?(Events|events|results|QueryResultRows):\s+- (?s:.*?)` +
		`(?:CloudTrailEvent|EventName|ingestionTime|field: '@|eventName)`)
	// unmarkedUTF16 matches a text that has a zero byte beside each letter, from its start to a word that a log has.
	unmarkedUTF16 = regexp.MustCompile(`(?i)^\x00?([^\x00]\x00)+(e.v.e.n.t|a.u.d.i.t|l.e.v.e.l|m.e.s.s.a.g.e)`)
	colour        = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// commands gives the command behind an operation's name, or behind the name of its list.
var commands = map[string]string{
	"LookupEvents": "cloudtrail lookup-events", "Events": "cloudtrail lookup-events",
	"FilterLogEvents": "logs filter-log-events", "events": "logs filter-log-events",
	"GetLogEvents": "logs get-log-events", "results": "logs get-query-results",
	"QueryResultRows": "cloudtrail get-query-results",
}

// unreadableForm recognises a log that was saved in a form that cannot be read, and says how to get one that can. It
// returns nil for anything else.
func unreadableForm(start []byte) error {
	if unmarkedUTF16.Match(start) {
		return errors.New("this looks like UTF-16 with no byte-order mark, which cannot be read; save it as UTF-8")
	}
	start = bytes.TrimSpace(start)
	if hasPrefix(start, "{") {
		return nil
	}
	start = colour.ReplaceAll(start, nil)
	if match := cliTable.FindSubmatch(start); match != nil {
		return runAgain("table", string(match[1]))
	}
	if match := cliYAML.FindSubmatch(start); match != nil {
		return runAgain("yaml", string(match[1]))
	}
	if isBareRows(start) {
		return errors.New("these events have no column names, so it is not known which value is which; " +
			"add a line of titles such as eventTime,eventName,roleName,policyArn, or " + saveRecords)
	}
	return nil
}

func runAgain(output, operation string) error {
	command := "the same get-query-results command with `--output json`"
	if name, known := commands[operation]; known {
		command = "`aws " + name + " --output json`"
	}
	return fmt.Errorf("the AWS CLI's --output %s cannot be read; run %s, with no --query", output, command)
}

// isBareRows reports whether the text is the values of some events with no titles, as a --query for a list of lists or
// jq's @csv gives them. It must open with a time among its first values, and name a call that Holdfast understands.
func isBareRows(text []byte) bool {
	const firstFew = 6
	if bytes.Contains(text, []byte(`eventVersion`)) {
		return false
	}
	var values []string
	for value := range strings.FieldsFuncSeq(string(text), isValueEnd) {
		value = strings.TrimSpace(value)
		if value != "" {
			values = append(values, value)
		}
	}
	opening := values[:min(len(values), firstFew)]
	if slices.ContainsFunc(opening, func(value string) bool { return strings.ContainsAny(value[:1], "{#") }) {
		return false
	}
	isTime := func(value string) bool {
		_, err := timetext.Parse(value)
		return err == nil
	}
	return slices.ContainsFunc(opening, isTime) && slices.ContainsFunc(values, isUnderstood)
}

func isValueEnd(c rune) bool { return strings.ContainsRune("\t\r\n,\"[]", c) }
