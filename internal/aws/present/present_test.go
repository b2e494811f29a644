package present

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/policy"
	"holdfast/internal/core/service"
	"holdfast/internal/input/inventory"
	"holdfast/test/emulator/estate"
	"holdfast/test/emulator/moto"
)

var everything = []inventory.Query{{Kind: inventory.Regions}, {Kind: inventory.Organization}}

func TestEveryKindWithAPolicyOrARoleIsRead(t *testing.T) {
	for _, k := range service.Kinds() {
		decidesAccess, calls := k.PutPolicy != nil || k.SetRole != nil, kinds[k.Name]
		if decidesAccess && k.Reads.Get == nil {
			t.Errorf("%s has no Reads in its service's file", k.Name)
		}
		if (k.Reads.List != nil) != (calls.list != nil) || (k.Reads.Get != nil) != (calls.get != nil) {
			t.Errorf("the Reads of %s do not agree with its row in kinds", k.Name)
		}
	}
}

func TestAnAccountBecomesObservations(t *testing.T) {
	snapshot := read(t, world.config, everything...)
	var got []string
	for _, f := range snapshot.ResourceFacts() {
		line := regexp.MustCompile(`key/.*`).ReplaceAllString(string(f.Holder), "key/ID") + string(f.Mode)
		if f.Organization != nil {
			line = fmt.Sprint(len(f.Organization.Levels), " levels")
			if own := f.Organization.Levels[2]; own.ID != world.member || own.RCPs[len(own.RCPs)-1].Document != noDeletes {
				t.Errorf("the account's own level is %+v", own)
			}
		}
		for i := 0; f.Observed != nil && i < len(f.Observed.Edges); i++ {
			edge := f.Observed.Edges[i]
			line += " " + strings.TrimSuffix(string(edge.Grant)+"="+strings.ReplaceAll(edge.Policy, role, "shop"), "=")
			if edge.Document != "" && (policy.Read(edge.Document) == nil || !strings.Contains(edge.Document, estate.Partner)) {
				t.Errorf("%s has the policy %s", f.Holder, edge.Document)
			}
		}
		got = append(got, line)
	}
	slices.Sort(got)
	want := []string{
		"3 levels", "API", "addon/ebs pod-identity/csi=shop", "bucket/shop resource-policy",
		"ecs-service/main/shop task-role=shop", "event-bus/default", "event-bus/shop resource-policy",
		"function/shop execution-role=shop resource-policy", "key/ID resource-policy", "log-group/shop resource-policy",
		"log-policy/shop resource-policy", "queue/shop resource-policy", "repository/shop resource-policy",
		"role/shop kubernetes-group/devs access-policy/AmazonEKSViewPolicy/shop", "secret/shop resource-policy",
		"serviceaccount/shop/far pod-identity/far=arn:aws:iam::444455556666:role/far",
		"serviceaccount/shop/web pod-identity/web=shop", "topic/shop resource-policy",
	}
	if diff := cmp.Diff(want, got); diff != "" || len(snapshot.Unread) > 0 {
		t.Errorf("unread: %v\n%s", snapshot.Unread, diff)
	}
}

func TestAFileHoldsNoSecretAndReadsBackWhole(t *testing.T) {
	snapshot := read(t, world.config, slices.Concat(everything, inventory.Workloads([]string{moto.Region}))...)
	var file strings.Builder
	must(0, snapshot.Write(&file))
	if strings.Contains(file.String(), estate.Secret) || !strings.Contains(file.String(), "/ecs/shop") {
		t.Errorf("the file is:\n%s", &file)
	}
	again := must(inventory.Read(strings.NewReader(file.String())))
	var rewritten strings.Builder
	must(0, again.Write(&rewritten))
	if diff := cmp.Diff(file.String(), rewritten.String()); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyTheServiceCanSayThatAResourceIsGone(t *testing.T) {
	for _, known := range read(t, world.config, inventory.Query{Kind: inventory.Regions}).Resources {
		q := known.Query
		q.Name, q.Association = q.Name[:len(q.Name)-1]+"x", "a-9"
		if q.Kind == service.Key {
			q.Name = "1234abcd-12ab-34cd-56ef-1234567890ab"
		}
		answer := readerWith(world.config).Ask(t.Context(), q)
		canBeAsked := q.Kind != service.LogGroup && q.Kind != service.LogPolicy
		isGone := len(answer.Resources) == 1 && answer.Resources[0].Gone
		if isGone != canBeAsked || len(answer.Unread) > 0 {
			t.Errorf("%s: %+v", q, answer)
		}
	}
}

func TestWhatWentWithItsClusterIsNotLost(t *testing.T) {
	read(t, world.config)
	q := inventory.Query{Kind: inventory.AccessEntry, Region: moto.Region, Cluster: "deleted", Name: role}
	if answer := readerWith(world.config).Ask(t.Context(), q); len(answer.Resources)+len(answer.Unread) > 0 {
		t.Errorf("got %+v", answer)
	}
}

func TestAnAssociationIsFoundByItsServiceAccount(t *testing.T) {
	query := inventory.Query{Kind: inventory.PodIdentity, Region: moto.Region, Cluster: "prod", Name: "shop/web"}
	found := read(t, world.config, query).Resources
	if len(found) != 1 || found[0].Association != "a-1" || found[0].Role != role {
		t.Errorf("got %+v", found)
	}
}
