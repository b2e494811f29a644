package present

import (
	"context"
	"flag"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"holdfast/internal/input/inventory"
	"holdfast/test/emulator"
	"holdfast/test/emulator/estate"
	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/standin"
)

const (
	role      = "arn:aws:iam::" + moto.Account + ":role/shop"
	viewer    = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
	noDeletes = `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"s3:DeleteObject","Resource":"*"}]}`
)

// world is an account with one of everything, called shop. Member is another account, in a unit of its organization.
// The tests only read it.
var world struct {
	config aws.Config
	member string
}

func TestMain(m *testing.M) {
	flag.Parse()
	if !testing.Short() {
		ctx := context.Background()
		server := must(moto.Start(ctx))
		defer server.Stop()
		front := httptest.NewServer(must(emulator.WithStandIns(server, standIns())))
		defer front.Close()
		world.config = moto.Config(front.URL)
		shop := estate.Estate{Config: world.config}
		shop.Role = must(shop.AddRole(ctx, "shop"))
		must(0, shop.Add(ctx, "shop", estate.Kinds()...))
		world.member = organize(ctx)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func standIns() *standin.Services {
	cluster := &standin.Cluster{
		Name: "prod", Mode: "API",
		Entries: map[string]standin.Entry{role: {Groups: []string{"devs"}, Policies: map[string][]string{viewer: {"shop"}}}},
		Associations: map[string]standin.Association{
			"a-1": {Namespace: "shop", ServiceAccount: "web", Role: role},
			"a-2": {Namespace: "shop", ServiceAccount: "far", Role: role, TargetRole: "arn:aws:iam::444455556666:role/far"},
			"a-3": {
				Namespace: "kube-system", ServiceAccount: "csi", Role: role,
				Owner: "arn:aws:eks:us-east-1:" + moto.Account + ":addon/prod/ebs/1",
			},
		},
	}
	group := "arn:aws:logs:us-east-1:" + moto.Account + ":log-group:shop"
	return &standin.Services{
		Regions:          []string{moto.Region},
		Clusters:         map[standin.Place][]*standin.Cluster{{Account: moto.Account, Region: moto.Region}: {cluster}},
		LogGroupPolicies: map[string]string{group: estate.Admit("logs:PutLogEvents", "*", estate.Partner)},
	}
}

func organize(ctx context.Context) string {
	client := organizations.NewFromConfig(world.config)
	must(client.CreateOrganization(ctx, &organizations.CreateOrganizationInput{FeatureSet: "ALL"}))
	root := must(client.ListRoots(ctx, nil)).Roots[0].Id
	unit := must(client.CreateOrganizationalUnit(ctx, &organizations.CreateOrganizationalUnitInput{
		ParentId: root, Name: new("workloads"),
	})).OrganizationalUnit.Id
	member := must(client.CreateAccount(ctx, &organizations.CreateAccountInput{
		AccountName: new("payments"), Email: new("payments@example.com"),
	})).CreateAccountStatus.AccountId
	must(client.MoveAccount(ctx, &organizations.MoveAccountInput{
		AccountId: member, SourceParentId: root, DestinationParentId: unit,
	}))
	for _, of := range []types.PolicyType{types.PolicyTypeServiceControlPolicy, types.PolicyTypeResourceControlPolicy} {
		must(client.EnablePolicyType(ctx, &organizations.EnablePolicyTypeInput{RootId: root, PolicyType: of}))
		made := must(client.CreatePolicy(ctx, &organizations.CreatePolicyInput{
			Name: new("guard-" + string(of)), Description: new(""), Type: of, Content: new(noDeletes),
		}))
		for _, level := range []*string{root, unit, member} { // as AWS's own default policies are
			must(client.AttachPolicy(ctx, &organizations.AttachPolicyInput{
				PolicyId: made.Policy.PolicySummary.Id, TargetId: level,
			}))
		}
	}
	return *member
}

// read gathers some queries with a configuration. The organization is read for the member.
func read(t *testing.T, cfg aws.Config, queries ...inventory.Query) *inventory.Snapshot {
	t.Helper()
	if testing.Short() {
		t.Skip("needs moto")
	}
	snapshot := &inventory.Snapshot{Account: moto.Account, Taken: now()}
	for _, q := range queries {
		r := readerWith(cfg)
		if q.Kind == inventory.Organization {
			r.Account = world.member
		}
		snapshot.Gather(t.Context(), r, []inventory.Query{q})
	}
	return snapshot
}

func now() time.Time { return time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC) }

func readerWith(cfg aws.Config) *Reader {
	return &Reader{
		Account: moto.Account, Config: cfg, Organization: cfg, Regions: []string{moto.Region}, Attempts: 1, Now: now,
	}
}
