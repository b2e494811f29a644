package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
	"holdfast/test/examples"
)

func TestNoServiceLacksAnything(t *testing.T) {
	eachService(t, func(t *testing.T, s *service.Service, file examples.File) {
		for _, lack := range lacksOf(s) {
			if !slices.Contains(file.Lacks, lack) {
				t.Errorf("%s.go lacks %q. If AWS or the tool has none, list that under lacks in its examples.", s.Name, lack)
			}
		}
		for _, lack := range file.Lacks {
			if !slices.Contains(lacksOf(s), lack) {
				t.Errorf("%s.go no longer lacks %q", s.Name, lack)
			}
		}
	})
}

func TestWhatABareServiceLacks(t *testing.T) {
	thing := &service.Kind{Name: "thing"}
	bare := &service.Service{Name: "bare", Kinds: []*service.Kind{thing}, Calls: []service.Call{
		{Event: "Put", Does: service.Writes, Fields: service.Fields{Kind: thing, Name: "name", Policy: "policy"}},
		{Event: "Add", Does: service.Writes, Fields: service.Fields{Kind: thing, Statement: &service.Statement{}}},
		{Event: "Other"},
	}}
	want := []string{
		"a Name for Add", "an ID for the statement of Add", "a verb for Other", "a Kind of the service's own for Other",
		"PutPolicy for thing", "AddStatement for thing", "a call that removes the policy of thing, or deletes it",
		"a Terraform type for the policy of thing", "a CloudFormation type for the policy of thing",
	}
	if diff := cmp.Diff(want, lacksOf(bare)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// checklist collects what a service's file lacks.
type checklist []string

func (c *checklist) want(isThere bool, format string, args ...any) {
	if !isThere {
		*c = append(*c, fmt.Sprintf(format, args...))
	}
}

func lacksOf(s *service.Service) []string {
	var c checklist
	for _, row := range s.Calls {
		c.want(row.Does != 0, "a verb for %s", row.Event)
		c.checkFields(s, row.Event, row.Fields, false)
		c.want(row.Statement == nil || row.Statement.ID != "", "an ID for the statement of %s", row.Event)
	}
	for _, row := range slices.Concat(s.Terraform, s.CloudFormation) {
		c.checkFields(s, row.Type, row.Fields, row.Is)
		c.want(row.Is || row.Policy != "" || row.Statement != nil, "a Policy or a Statement for %s", row.Type)
	}
	for _, row := range s.CloudFormation {
		c.want(row.If.Path == "", "one row with no If for %s", row.Type)
	}
	for _, k := range s.Kinds {
		c.checkKind(s, k)
	}
	return c
}

func (c *checklist) checkFields(s *service.Service, row string, f service.Fields, mayBeUnnamed bool) {
	c.want(slices.Contains(s.Kinds, f.Kind), "a Kind of the service's own for %s", row)
	if f.Kind != nil {
		c.want(f.Name != "" || f.Kind.Default != "" || mayBeUnnamed, "a Name for %s", row)
		c.want(f.Kind.Parent == nil || f.Parent != "", "a Parent for %s", row)
	}
}

// checkKind asks, of whatever a call can write, that something can put it back and that both tools are read for it.
func (c *checklist) checkKind(s *service.Service, k *service.Kind) {
	some := func(test func(service.Call) bool) bool {
		return slices.ContainsFunc(s.Calls, func(row service.Call) bool { return row.Kind == k && test(row) })
	}
	hasPolicy := some(func(row service.Call) bool { return row.Policy != "" })
	hasStatements := some(func(row service.Call) bool { return row.Statement != nil })
	hasRole := some(func(row service.Call) bool { return row.Does == service.Writes && row.Role+row.TaskDefinition != "" })
	c.want(!hasPolicy || k.PutPolicy != nil, "PutPolicy for %s", k.Name)
	c.want(!hasStatements || k.AddStatement != nil, "AddStatement for %s", k.Name)
	c.want(!hasRole || k.SetRole != nil, "SetRole for %s", k.Name)
	if !hasPolicy {
		return
	}
	ends := some(func(row service.Call) bool { return row.Does == service.Removes || row.Does == service.Deletes })
	c.want(ends, "a call that removes the policy of %s, or deletes it", k.Name)
	c.want(k.WriterAmong(s.Terraform) != "", "a Terraform type for the policy of %s", k.Name)
	c.want(k.WriterAmong(s.CloudFormation) != "", "a CloudFormation type for the policy of %s", k.Name)
}

func TestEachKindHasANameAndAnARNOfItsOwn(t *testing.T) {
	taken := []string{fact.Role, fact.User, fact.Group, fact.ServiceAccount, fact.Addon, "cluster"}
	for _, k := range service.Kinds() {
		if slices.Contains(taken, k.Name) || k.Name != strings.ToLower(k.Name) || strings.ContainsAny(k.Name, "/#") {
			t.Errorf("%q is taken, or is not one word in lower case", k.Name)
		}
		taken = append(taken, k.Name)
		name := k.Default
		if name == "" {
			name = "name"
		}
		made := fact.NewResource(k.Name, name, examples.Region, examples.Caller.Account)
		if read, _ := fact.AnyResourceOfARN(made.ARN()); read.Holder != made.Holder {
			t.Errorf("%s is read as %q", made.ARN(), read.Holder)
		}
		if _, hasASay := fact.ResourceOfARN(made.ARN()); hasASay == k.AdmitsNoCaller {
			t.Errorf("whether %s has a say in calls: got %t", made.ARN(), hasASay)
		}
	}
}
