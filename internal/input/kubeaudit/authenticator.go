package kubeaudit

import (
	"cmp"
	"errors"
	"regexp"
	"strings"
	"time"

	"holdfast/internal/core/fact"
)

var (
	lineTime = regexp.MustCompile(`^time="([^"]+)"`)
	lineARN  = regexp.MustCompile(`\barn="?(arn:[^"\s]+)`)
)

// authenticator reads the one line that names a principal whom the cluster does not know.
func (l Log) authenticator(line string, logged time.Time) ([]*fact.Fact, error) {
	arn := lineARN.FindStringSubmatch(line)
	if arn == nil || !strings.Contains(line, "access denied") || !strings.Contains(line, "is not mapped") {
		return nil, nil
	}
	holder, isHolder := fact.HolderOfARN(arn[1])
	if !isHolder {
		return nil, nil
	}
	var when time.Time
	if m := lineTime.FindStringSubmatch(line); m != nil {
		when, _ = time.Parse(time.RFC3339, m[1]) // if that fails, the time of logging stands in
	}
	when = cmp.Or(when, logged)
	if !fact.IsEventTime(when) {
		return nil, errors.New("authenticator line has no time")
	}
	principal := fact.PlainARN(arn[1])
	return []*fact.Fact{{
		ID: "authenticator-" + digest(l.Cluster.Name, line), Time: when.UTC(), Account: l.Account, Cluster: l.Cluster,
		Event: "authenticate", Op: fact.OpUnmapped, Actor: fact.NewActor(principal, "", ""),
		Holder: holder, HolderARN: principal,
	}}, nil
}
