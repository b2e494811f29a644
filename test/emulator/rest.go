package emulator

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"

	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/standin"
)

// restReads names, as IAM does, the reads of the services that put a call's name in its path.
var restReads = map[string][]struct{ path, action string }{
	"account": {{"/listRegions", "ListRegions"}},
	"lambda": {
		{"/*/account-settings", "GetAccountSettings"},
		{"/*/functions", "ListFunctions"},
		{"/*/functions/*/configuration", "GetFunctionConfiguration"},
		{"/*/functions/*/policy", "GetPolicy"},
		{"/*/functions/*/aliases", "ListAliases"},
	},
	"eks": {
		{"/clusters", "ListClusters"},
		{"/clusters/*", "DescribeCluster"},
		{"/clusters/*/access-entries", "ListAccessEntries"},
		{"/clusters/*/access-entries/*", "DescribeAccessEntry"},
		{"/clusters/*/access-entries/*/access-policies", "ListAssociatedAccessPolicies"},
		{"/clusters/*/pod-identity-associations", "ListPodIdentityAssociations"},
		{"/clusters/*/pod-identity-associations/*", "DescribePodIdentityAssociation"},
	},
	"s3": {{"/", "ListAllMyBuckets"}},
}

// restAction is empty for any other call.
func restAction(service string, r *http.Request) string {
	if r.Method != http.MethodGet && service != "account" {
		return ""
	}
	if service == "s3" && r.URL.Query().Has("policy") {
		return "GetBucketPolicy"
	}
	for _, read := range restReads[service] {
		if matches, _ := path.Match(read.path, path.Clean(r.URL.EscapedPath())); matches {
			return read.action
		}
	}
	return ""
}

// askStandIns reports false for a call that is moto's.
func askStandIns(services *standin.Services, r *http.Request, call *Call) (answer, bool) {
	reply := services.Answer(standin.Request{
		Place:   standin.Place{Account: call.account, Region: call.Region},
		Service: call.Service, Action: call.Action, HTTP: r, Body: call.Body,
	})
	if reply == nil {
		return answer{}, false
	}
	return answer{status: reply.Status, body: reply.Body}, true
}

// WithStandIns is a front for moto's default account, for a test that needs no installation.
func WithStandIns(server *moto.Server, services *standin.Services) (http.Handler, error) {
	target, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		call := parseCall(r, body)
		call.account = moto.Account
		if reply, isOurs := askStandIns(services, r, call); isOurs {
			reply.write(w)
			return
		}
		proxy.ServeHTTP(w, r)
	}), nil
}
