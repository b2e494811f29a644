// Package examples loads the examples that each service keeps in internal/core/service/testdata, for the tests of that
// package and of the commands.
package examples

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
	"holdfast/test/emulator/records"
)

// Region is where every example's call is made.
const Region = "eu-west-1"

// Policy stands for the text of a policy in an example.
const Policy = "POLICY"

// Who makes every example's call, and when.
var (
	Caller = records.Session{Account: "123456789012", Role: "ci", Name: "run"}
	Time   = time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
)

// File is one service's examples.
type File struct {
	Calls                     []Call
	Terraform, CloudFormation []Resource
	// Lacks lists what the service's file cannot have, in the words of the test that asks for it.
	Lacks []string
}

// Call is one record's call. It gives the Fact, or an error that has the text Error, or else nothing.
type Call struct {
	Event             string
	Request, Response json.RawMessage
	Fact              *fact.Fact
	Error             string
}

// Resource is a new resource in a plan or a template. Gives has the holder that it is, and then each of its edges.
type Resource struct {
	Type   string
	Values map[string]any
	Gives  []string
}

// Of reads a service's examples.
func Of(t *testing.T, s *service.Service) File {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	text, err := os.ReadFile(filepath.Join(filepath.Dir(here), "../../internal/core/service/testdata", s.Name+".yaml"))
	var file File
	if err == nil {
		err = yaml.UnmarshalStrict(text, &file)
	}
	if err != nil {
		t.Fatalf("the examples of %s: %v", s.Name, err)
	}
	return file
}
