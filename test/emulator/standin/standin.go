// Package standin answers the reads that moto lacks: the enabled regions, EKS's access entries and Pod Identity
// associations, and log groups' own policies. Its pages are short, and it refuses a token that it did not give.
package standin

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// Place is a region of an account.
type Place struct{ Account, Region string }

// Services is what the stand-ins hold. Change it only while no call is under way.
type Services struct {
	// Regions are enabled in every account.
	Regions  []string
	Clusters map[Place][]*Cluster
	// LogGroupPolicies has each policy by its log group's ARN.
	LogGroupPolicies map[string]string
}

// Request is a call, with its Action as IAM names it.
type Request struct {
	Place
	Service, Action string
	HTTP            *http.Request
	Body            []byte
}

// Reply is a status and a body.
type Reply struct {
	Status int
	Body   []byte
}

type object = map[string]any

func ok(body object) *Reply {
	text, _ := json.Marshal(body) // strings, lists and maps cannot fail
	return &Reply{http.StatusOK, text}
}

func refuse(status int, code string) *Reply {
	return &Reply{status, ok(object{"__type": code, "message": "says the stand-in"}).Body}
}

// Answer is nil for a call that is left to moto.
func (s *Services) Answer(r Request) *Reply {
	switch {
	case r.Service == "account" && r.Action == "ListRegions":
		return s.listRegions(r)
	case r.Service == "logs" && r.Action == "DescribeResourcePolicies":
		return s.describeLogGroupPolicies(r)
	case r.Service == "eks":
		return s.answerEKS(r)
	default:
		return nil
	}
}

const pageSize = 2

// paged answers with the page of a list that a token asks for. It adds that to some other members of the answer.
func paged[T any](answer object, name, tokenName string, items []T, token string) *Reply {
	start, err := strconv.Atoi(strings.TrimPrefix(token, "from-"))
	if token != "" && (err != nil || start < 0 || start > len(items)) {
		return refuse(http.StatusBadRequest, "InvalidParameterException")
	}
	end := min(start+pageSize, len(items))
	answer[name] = append([]T{}, items[start:end]...)
	if end < len(items) {
		answer[tokenName] = "from-" + strconv.Itoa(end)
	}
	return ok(answer)
}

// listRegions also has a region that is not enabled, for a caller who does not filter.
func (s *Services) listRegions(r Request) *Reply {
	var in struct {
		NextToken               string
		RegionOptStatusContains []string
	}
	_ = json.Unmarshal(r.Body, &in) // an empty body asks for everything
	var regions []object
	add := func(name, status string) {
		if len(in.RegionOptStatusContains) == 0 || slices.Contains(in.RegionOptStatusContains, status) {
			regions = append(regions, object{"RegionName": name, "RegionOptStatus": status})
		}
	}
	for _, name := range s.Regions {
		add(name, "ENABLED_BY_DEFAULT")
	}
	add("af-south-1", "DISABLED")
	return paged(object{}, "Regions", "NextToken", regions, in.NextToken)
}

func (s *Services) describeLogGroupPolicies(r Request) *Reply {
	var in struct{ NextToken, PolicyScope, ResourceARN string }
	if json.Unmarshal(r.Body, &in) != nil || in.PolicyScope != "RESOURCE" {
		return nil
	}
	var policies []object
	for _, arn := range slices.Sorted(maps.Keys(s.LogGroupPolicies)) {
		isHere := strings.Contains(arn, ":"+r.Region+":"+r.Account+":")
		if isHere && (in.ResourceARN == "" || in.ResourceARN == arn) {
			policy := object{"resourceArn": arn, "policyScope": "RESOURCE", "policyDocument": s.LogGroupPolicies[arn]}
			policies = append(policies, policy)
		}
	}
	return paged(object{}, "resourcePolicies", "nextToken", policies, in.NextToken)
}
