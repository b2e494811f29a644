package inventory

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
)

const details = `{
 "UserDetailList": [{
  "Arn": "arn:aws:iam::123456789012:user/team/ana", "UserId": "AIDA1", "GroupList": ["devs"],
  "UserPolicyList": [{"PolicyName": "p", "PolicyDocument": {"a": 1}}],
  "AttachedManagedPolicies": [{"PolicyArn": "arn:aws:iam::aws:policy/ReadOnlyAccess"}],
  "PermissionsBoundary": {"PermissionsBoundaryArn": "arn:limit"}, "Tags": [{"Key": "stack", "Value": "a"}]}],
 "RoleDetailList": [{"Arn": "arn:aws:iam::123456789012:role/web",
  "InstanceProfileList": [{"InstanceProfileName": "web"}],
  "AssumeRolePolicyDocument": "%7B%20%7D"}],
 "Policies": [{"Arn": "arn:aws:iam::123456789012:policy/app", "PolicyVersionList": [
  {"VersionId": "v1", "Document": {"old": 1}}, {"VersionId": "v2", "IsDefaultVersion": true, "Document": {}}]}]}`

func read(t *testing.T) []*fact.Fact {
	t.Helper()
	d, err := Read(strings.NewReader(details))
	if err != nil {
		t.Fatal(err)
	}
	return d.Facts(d.Account, time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC))
}

func TestEachHolderAndDefaultVersionIsObserved(t *testing.T) {
	facts := read(t)
	if len(facts) != 3 {
		t.Fatalf("got %d facts", len(facts))
	}
	role, user, policy := facts[0], facts[1], facts[2]
	want := &fact.Observation{
		ID: "AIDA1", ARN: "arn:aws:iam::123456789012:user/team/ana", Tags: map[string]string{"stack": "a"},
		Edges: []fact.ObservedEdge{
			{Grant: "arn:aws:iam::aws:policy/ReadOnlyAccess"},
			{Grant: fact.Boundary, Policy: "arn:limit"},
			{Grant: "group/devs"},
			{Grant: "inline/p", Document: `{"a":1}`},
		},
	}
	if diff := cmp.Diff(want, user.Observed); diff != "" || user.Holder != "user/ana" {
		t.Errorf("%s:\n%s", user.Holder, diff)
	}
	if trust, _ := role.Observed.Edge(fact.Trust); trust.Document != "{}" || role.Account != "123456789012" {
		t.Errorf("got %+v", role)
	}
	if policy.Version != "v2" || policy.Document != "{}" {
		t.Errorf("got %+v", policy)
	}
}

// A type that claims to be in snapshots, and is not, would be taken as removed by every one of them.
func TestSnapshotsListJustTheEdgeTypesThatSaySo(t *testing.T) {
	listed := map[*fact.EdgeType]bool{}
	others := []Resource{
		{Query: Query{Kind: fact.ECSService, Cluster: "main", Name: "web"}, Role: "a", TaskRole: "b"},
		{Query: Query{Kind: fact.Bucket, Name: "assets"}, Policy: "{}"},
		{Query: Query{Kind: PodIdentity, Name: "shop/web"}, Role: "a"},
		{
			Query: Query{Kind: AccessEntry, Name: "arn:aws:iam::123456789012:role/web"},
			Entry: &fact.Entry{Groups: []string{"devs"}, Policies: map[string]fact.AccessScope{"view": {}}},
		},
	}
	listed[fact.Statement] = true                              // as a part of its policy
	listed[fact.AccountObject], listed[fact.IRSA] = true, true // by package kubectl
	for _, f := range append(read(t)[:2], (&Snapshot{Resources: others}).ResourceFacts()...) {
		for _, e := range f.Observed.Edges {
			listed[e.Grant.Type()] = true
		}
	}
	for _, edgeType := range fact.EdgeTypes() {
		if listed[edgeType] != edgeType.InSnapshots {
			t.Errorf("%q has InSnapshots %t, and Observation does not agree", edgeType.Spelling, edgeType.InSnapshots)
		}
	}
}

func TestWhatIsNotAWholeSnapshotIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"Traceback":                           "not the JSON",
		`{"HoldfastSnapshot":2,"Account":[]}`: "a later release",
		"{}":                                  "lists no role",
		`{"IsTruncated":true,` + details[1:]:  "one page of several",
	} {
		if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
