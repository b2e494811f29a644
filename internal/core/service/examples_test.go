package service_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/service"
	"holdfast/internal/input/attribute"
	"holdfast/internal/input/awsprovider"
	"holdfast/internal/input/cfn"
	"holdfast/internal/input/cloudtrail"
	"holdfast/test/emulator/records"
	"holdfast/test/examples"
)

// eachService runs a test for every service, with the examples in its file under testdata.
func eachService(t *testing.T, test func(*testing.T, *service.Service, examples.File)) {
	for _, s := range service.All() {
		t.Run(s.Name, func(t *testing.T) { test(t, s, examples.Of(t, s)) })
	}
}

func TestEachCallGivesItsFact(t *testing.T) {
	eachService(t, func(t *testing.T, s *service.Service, file examples.File) {
		for _, e := range file.Calls {
			record, err := cloudtrail.Decode(examples.Caller.Record(records.Call{
				Service: s.Name, Region: examples.Region, Name: e.Event, Time: examples.Time,
				Parameters: string(e.Request), Response: string(e.Response),
			}))
			if err != nil {
				t.Fatal(err)
			}
			got, err := record.Facts()
			if (err != nil) != (e.Error != "") || !strings.Contains(fmt.Sprint(err), e.Error) {
				t.Errorf("%s %s: got the error %v, want %q", e.Event, e.Request, err, e.Error)
			}
			var want []*fact.Fact
			if e.Fact != nil {
				want = append(want, e.Fact)
			}
			shared := cmpopts.IgnoreFields(fact.Fact{}, "ID", "Time", "Account", "Event", "Actor", "KeyHash")
			if diff := cmp.Diff(want, got, shared); diff != "" {
				t.Errorf("%s %s (-want +got):\n%s", e.Event, e.Request, diff)
			}
		}
	})
}

// outline gives a state's holder, and then each of its edges with what it holds.
func outline(s *plan.State) []string {
	var lines []string
	if s == nil {
		return nil
	}
	if s.Holder != "" {
		lines = append(lines, strings.TrimSpace(string(s.Holder)+" "+s.Runs))
	}
	for _, e := range s.Edges {
		lines = append(lines, fmt.Sprintf("%s %s %s%s", e.Holder, e.Grant, e.Text, e.Policy))
	}
	return lines
}

func TestEachTerraformTypeStandsForItsEdges(t *testing.T) {
	eachService(t, func(t *testing.T, _ *service.Service, file examples.File) {
		for _, e := range file.Terraform {
			d := awsprovider.Describe(&awsprovider.Change{
				Type: e.Type, Name: "x", Action: plan.Create, After: attribute.Of(e.Values), Account: examples.Caller.Account,
			})
			if diff := cmp.Diff(e.Gives, outline(d.After)); diff != "" || d.Unchecked != "" {
				t.Errorf("%s %s (-want +got):\n%s", e.Type, d.Unchecked, diff)
			}
		}
	})
}

func TestEachCloudFormationTypeStandsForItsEdges(t *testing.T) {
	eachService(t, func(t *testing.T, _ *service.Service, file examples.File) {
		for _, e := range file.CloudFormation {
			properties, _ := json.Marshal(e.Values)
			template, err := cfn.Parse(fmt.Appendf(nil, `{"Resources":{"X":{"Type":%q,"Properties":%s}}}`, e.Type, properties))
			if err != nil {
				t.Fatal(err)
			}
			plans, err := cfn.Plans([]*cfn.Deployment{{New: &cfn.Stack{Template: template}, Account: examples.Caller.Account}})
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(e.Gives, outline(plans[0].Resources[0].After)); diff != "" {
				t.Errorf("%s (-want +got):\n%s", e.Type, diff)
			}
		}
	})
}

func TestEachRowHasAnExample(t *testing.T) {
	eachService(t, func(t *testing.T, s *service.Service, file examples.File) {
		lacking := map[string]int{}
		for _, row := range s.Calls {
			lacking[row.Event]++
		}
		for _, row := range slices.Concat(s.Terraform, s.CloudFormation) {
			lacking[row.Type]++
		}
		for _, e := range file.Calls {
			if e.Fact != nil {
				lacking[e.Event]--
			}
		}
		for _, e := range slices.Concat(file.Terraform, file.CloudFormation) {
			lacking[e.Type]--
		}
		for name, count := range lacking {
			if count > 0 {
				t.Errorf("testdata/%s.yaml needs an example for each row of %s, and lacks %d", s.Name, name, count)
			}
		}
	})
}
