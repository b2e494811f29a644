package emulator

import (
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// LastAccessed stands in for RoleLastUsed and IAM's last-accessed reports, which moto lacks. As on AWS, a report is not
// ready at the first look, comes in pages, and is given only to the session that asked for it.
type LastAccessed struct {
	// Roles has, by each role's ARN, when it last called each service. Change it only while no call is under way.
	Roles map[string]map[string]time.Time

	mu      sync.Mutex
	reports []*accessReport
}

type accessReport struct {
	role, accessKey string
	looks           int
}

// answer reports false for a call that is left to moto.
func (l *LastAccessed) answer(call *Call) (answer, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	onlyRoles := call.form.Get("Filter.member.1") == "Role" && !call.form.Has("Filter.member.2")
	switch {
	case call.Action == "GetAccountAuthorizationDetails" && onlyRoles:
		return l.listRoles(call), true
	case call.Action == "GenerateServiceLastAccessedDetails" && l.Roles[call.form.Get("Arn")] == nil:
		return failed(call, http.StatusNotFound, "NoSuchEntity", "no such role"), true
	case call.Action == "GenerateServiceLastAccessedDetails":
		l.reports = append(l.reports, &accessReport{role: call.form.Get("Arn"), accessKey: call.accessKey})
		return queryResult(call, struct {
			JobID string `xml:"JobId"`
		}{fmt.Sprintf("%036d", len(l.reports)-1)}), true
	case call.Action == "GetServiceLastAccessedDetails":
		return l.getReport(call), true
	default:
		return answer{}, false
	}
}

// marked is the part of an answer that leads to the next page.
type marked struct {
	IsTruncated bool
	Marker      string `xml:",omitempty"`
}

// pageOf gives the one item that a call's marker asks for, or none of an empty list.
func pageOf(call *Call, items []string) ([]string, marked) {
	start, _ := strconv.Atoi(call.form.Get("Marker"))
	if start+1 >= len(items) {
		return items[min(start, len(items)):], marked{}
	}
	return items[start : start+1], marked{true, strconv.Itoa(start + 1)}
}

func (l *LastAccessed) listRoles(call *Call) answer {
	type role struct {
		Arn  string
		Last time.Time `xml:"RoleLastUsed>LastUsedDate"`
	}
	var out struct {
		marked
		Roles []role `xml:"RoleDetailList>member"`
	}
	arns := slices.DeleteFunc(slices.Sorted(maps.Keys(l.Roles)), func(arn string) bool {
		return !strings.Contains(arn, ":"+call.account+":")
	})
	arns, out.marked = pageOf(call, arns)
	for _, arn := range arns {
		out.Roles = append(out.Roles, role{arn, slices.MaxFunc(slices.Collect(maps.Values(l.Roles[arn])), time.Time.Compare)})
	}
	return queryResult(call, out)
}

func (l *LastAccessed) getReport(call *Call) answer {
	id, err := strconv.Atoi(call.form.Get("JobId"))
	if err != nil || id >= len(l.reports) || l.reports[id].accessKey != call.accessKey {
		return failed(call, http.StatusNotFound, "NoSuchEntity", "no such job")
	}
	type service struct {
		ServiceNamespace  string
		LastAuthenticated time.Time
	}
	var out struct {
		marked
		JobStatus string
		Services  []service `xml:"ServicesLastAccessed>member"`
	}
	report := l.reports[id]
	report.looks++
	if report.looks == 1 {
		out.JobStatus = "IN_PROGRESS"
		return queryResult(call, out)
	}
	names, next := pageOf(call, slices.Sorted(maps.Keys(l.Roles[report.role])))
	out.JobStatus, out.marked = "COMPLETED", next
	for _, name := range names {
		out.Services = append(out.Services, service{name, l.Roles[report.role][name]})
	}
	return queryResult(call, out)
}

// queryResult answers a call of the query protocol with the members of a struct.
func queryResult[T any](call *Call, members T) answer {
	var body strings.Builder
	start := xml.StartElement{Name: xml.Name{Local: call.Action + "Result"}}
	if err := xml.NewEncoder(&body).EncodeElement(members, start); err != nil {
		return failed(call, http.StatusInternalServerError, "InternalFailure", err.Error())
	}
	return succeeded(fmt.Appendf(nil, `<%[1]sResponse>%s</%[1]sResponse>`, call.Action, body.String()))
}
