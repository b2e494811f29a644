package inventory

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
)

// The kinds of query that are not a kind of resource in package service.
const (
	// Regions lists the enabled regions, and leads to a listing of every kind in each.
	Regions = "region"
	// Organization reads the account's SCPs and RCPs.
	Organization = "organization"

	Cluster     = "cluster"
	AccessEntry = "access-entry"
	PodIdentity = "pod-identity"
)

// ownReads has the IAM actions of those kinds.
var ownReads = map[string]service.Reads{
	Regions: {List: []string{"account:ListRegions"}},
	Organization: {List: []string{
		"organizations:DescribeOrganization", "organizations:ListRoots", "organizations:ListParents",
		"organizations:ListPoliciesForTarget", "organizations:DescribePolicy",
	}},
	Cluster: {List: []string{"eks:ListClusters"}, Get: []string{"eks:DescribeCluster"}},
	AccessEntry: {
		List: []string{"eks:ListAccessEntries"},
		Get:  []string{"eks:DescribeAccessEntry", "eks:ListAssociatedAccessPolicies"},
	},
	PodIdentity: {List: []string{"eks:ListPodIdentityAssociations"}, Get: []string{"eks:DescribePodIdentityAssociation"}},
}

// Actions lists the IAM actions that the queries of a kind need. It is empty for a kind that snapshots leave out.
func Actions(kind string) []string {
	reads := ownReads[kind]
	if k := service.KindNamed(kind); k != nil {
		reads = k.Reads
	}
	return slices.Concat(reads.List, reads.Get)
}

// AccountActions lists, in order, the IAM actions that it takes to read all of an account but IAM and its organization.
func AccountActions() []string {
	actions := slices.Concat(Actions(Regions), Actions(Cluster), Actions(AccessEntry), Actions(PodIdentity))
	for _, k := range service.Kinds() {
		actions = append(actions, Actions(k.Name)...)
	}
	slices.Sort(actions)
	return slices.Compact(actions)
}

// Query is one small piece of reading: a page of a listing, or one resource. Its answer may lead to more queries, so
// a list of those that are left is all that it takes to stop and resume.
type Query struct {
	Kind   string
	Region string `json:",omitempty"`
	// Cluster is the ECS or EKS cluster that the resource is in.
	Cluster string `json:",omitempty"`
	// Name is empty in a listing. A Pod Identity association's is NAMESPACE/SERVICEACCOUNT, and an access entry's is its
	// principal's ARN.
	Name string `json:",omitempty"`
	// Association is a Pod Identity association's id, and Addon names the add-on that owns it, if one does.
	Association string `json:",omitempty"`
	Addon       string `json:",omitempty"`
	// Page is the token of a listing's next page.
	Page string `json:",omitempty"`
	// RolesOnly asks a listing for no more than which role each workload has.
	RolesOnly bool `json:",omitempty"`
}

// String is how a sentence names what the query is for.
func (q Query) String() string {
	what := q.Kind + " " + q.Name
	switch {
	case q.Kind == Organization:
		return "the organization's SCPs and RCPs"
	case q.Kind == Regions:
		return "the list of enabled regions"
	case q.Name == "":
		what = "the " + q.Kind + " list"
	}
	place := strings.Trim(q.Region+"/"+q.Cluster, "/")
	if place == "" {
		return what
	}
	return what + " in " + place
}

// Listings gives the queries that lead to every resource in some regions, and to every bucket.
func Listings(regions []string) []Query {
	var queries []Query
	for _, k := range service.Kinds() {
		switch {
		case k.Reads.List == nil || k.Parent != nil:
		case k.NoRegion:
			queries = append(queries, Query{Kind: k.Name})
		default:
			queries = append(queries, inEach(regions, Query{Kind: k.Name})...)
		}
	}
	return append(queries, inEach(regions, Query{Kind: Cluster})...)
}

// Workloads gives the queries that lead to the role of every function, ECS service and pod in some regions.
func Workloads(regions []string) []Query {
	var queries []Query
	for _, kind := range []string{service.Function, service.ECSCluster, Cluster} {
		queries = append(queries, inEach(regions, Query{Kind: kind, RolesOnly: true})...)
	}
	return queries
}

// Lookups gives the query for each of some resources that may be an account's, and is of a kind that can be read. A
// bucket's ARN names no account, so any bucket may be.
func Lookups(account string, resources ...fact.Resource) []Query {
	var queries []Query
	for _, r := range resources {
		k := service.KindNamed(r.Holder.Kind())
		if k == nil || k.Reads.Get == nil || cmp.Or(r.Account, account) != account || r.Region == "" && !k.NoRegion {
			continue
		}
		q := Query{Kind: k.Name, Region: r.Region, Name: r.Holder.Name()}
		if k.Parent != nil {
			q.Cluster, q.Name, _ = strings.Cut(q.Name, "/")
		}
		queries = append(queries, q)
	}
	return queries
}

func inEach(regions []string, q Query) []Query {
	var queries []Query
	for _, region := range regions {
		q.Region = region
		queries = append(queries, q)
	}
	return queries
}

// Source is the one reader of an account's present, apart from its IAM. It is safe for concurrent use.
type Source interface {
	Ask(ctx context.Context, q Query) Answer
}

// Answer is what a query found. A listing only ever leads to more: to be missing from one is never to be gone.
type Answer struct {
	Resources []Resource
	More      []Query
	Unread    []Unread
}

// IsThrottled reports whether it is worth asking again later.
func (a Answer) IsThrottled() bool {
	return slices.ContainsFunc(a.Unread, func(u Unread) bool { return u.Throttled })
}

// Parallel is how many queries are asked at once.
const Parallel = 4

// AskEach asks some queries, several at a time, and gives their answers in the same order.
func AskEach(ctx context.Context, source Source, queries []Query) []Answer {
	answers := make([]Answer, len(queries))
	var group errgroup.Group
	group.SetLimit(Parallel)
	for i, q := range queries {
		group.Go(func() error {
			answers[i] = source.Ask(ctx, q)
			return nil
		})
	}
	_ = group.Wait() // a failure is part of its answer
	return answers
}

// Gather asks some queries and all that they lead to, and adds what they find to the snapshot.
func (s *Snapshot) Gather(ctx context.Context, source Source, queries []Query) {
	for len(queries) > 0 {
		answers := AskEach(ctx, source, queries)
		queries = nil
		for _, a := range answers {
			s.add(a)
			queries = append(queries, a.More...)
		}
	}
	slices.SortStableFunc(s.Resources, func(a, b Resource) int { return cmp.Compare(a.String(), b.String()) })
}

func (s *Snapshot) add(a Answer) {
	s.Unread = append(s.Unread, a.Unread...)
	for _, r := range a.Resources {
		if r.Gone {
			s.Gone = append(s.Gone, r.Query)
		} else {
			s.Resources = append(s.Resources, r)
		}
	}
}
