// Package service says what Holdfast knows of each AWS service, in one file for each: how its resources are named,
// which of its calls change access, which Terraform and CloudFormation types do the same, what it takes to read them,
// and the command that mends a loss.
//
// A file is data. The parsers in internal/input read records and plans by it, and package advice quotes its commands.
// This package imports nothing of Holdfast's, so that every other can import it.
//
// docs/contributing.md has the recipe for a new service, and this package's tests say what its file lacks.
package service

import "slices"

// Service is one AWS service.
type Service struct {
	// Name is how ARNs, actions and CloudTrail's eventSource start: sqs.
	Name  string
	Kinds []*Kind
	// A call or a Terraform type may have several rows. The first whose If holds is used.
	Calls                     []Call
	Terraform, CloudFormation []Type
	// PulumiNames gives Terraform's name for each of Pulumi's properties that does not follow from it.
	PulumiNames map[string]string
	// HasSecrets means that a call's parameters or answer may hold a secret, so that no record may be kept whole.
	HasSecrets bool
}

// These are filled by add while the package is initialized, and never change after.
var (
	services []*Service
	kinds    []*Kind
	byName   = map[string]*Kind{}
)

// add is called once in each service's file.
func add(s Service) {
	services = append(services, &s)
	for _, k := range s.Kinds {
		k.Service = &s
		kinds, byName[k.Name] = append(kinds, k), k
	}
}

// All lists the services.
func All() []*Service { return slices.Clip(services) }

// Kinds lists the kinds of resource of all the services.
func Kinds() []*Kind { return slices.Clip(kinds) }

// KindNamed returns a kind of resource, or nil.
func KindNamed(name string) *Kind { return byName[name] }

// Source is the service's eventSource in CloudTrail.
func (s *Service) Source() string { return s.Name + ".amazonaws.com" }
