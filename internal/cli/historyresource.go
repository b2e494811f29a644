package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"holdfast/internal/core/explain"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/kubeaudit"
)

// resourceOrWorkload reads an argument that names a resource, a service account or an add-on. Only an ARN gives the
// region, and the account.
func resourceOrWorkload(text string) (fact.Resource, bool) {
	if resource, isARN := fact.AnyResourceOfARN(text); isARN {
		return resource, true
	}
	h := fact.Holder(text)
	return fact.Resource{Holder: h}, h.Name() != "" && (h.IsResource() || isWorkload(h))
}

func isWorkload(h fact.Holder) bool { return h.Kind() == fact.ServiceAccount || h.Kind() == fact.Addon }

// resourceEvents lists the changes to a resource's policy, or to a workload's link to its role, wherever there is one
// of that name.
func (a *app) resourceEvents(cmd *cobra.Command, r *records, of fact.Resource) (*archive, []explain.Event, error) {
	ar, err := a.openArchive(cmd, r, of.Account)
	if err != nil {
		return nil, nil, err
	}
	var events []explain.Event
	for _, subject := range ar.subjectsOf(of) {
		events = append(events, explain.Holder(ar.histories, subject)...)
	}
	return ar, events, nil
}

// subjectsOf lists the histories that a resource or a workload may have in the archive's accounts.
func (ar *archive) subjectsOf(of fact.Resource) []fact.Subject {
	if of.Region != "" && slices.Contains(ar.accounts, of.Account) { // the settings need not list that region
		return []fact.Subject{of.Subject()}
	}
	return slices.DeleteFunc(ar.resources(of.Holder), func(subject fact.Subject) bool {
		place, isNamed := strings.CutPrefix(subject.Name, of.Holder.Key()+"#")
		inPlace := slices.Contains(ar.accounts, subject.Account) && (of.Region == "" || place == of.Region)
		return subject.Kind != fact.OfResource || !isNamed || !inPlace
	})
}

// possibleSubjects lists where the table may keep a resource or a workload, since it cannot be searched by name.
func possibleSubjects(h fact.Holder, accounts, regions []string, clusters []kubeaudit.Log) []fact.Subject {
	var subjects []fact.Subject
	if isWorkload(h) {
		for _, log := range clusters {
			subjects = append(subjects, fact.WorkloadSubject(log.Account, log.Cluster, h))
		}
		return subjects
	}
	for _, account := range accounts {
		for _, region := range regions {
			subjects = append(subjects, fact.NewResource(h.Kind(), h.Name(), region, account).Subject())
		}
	}
	return slices.Compact(subjects) // a bucket has one subject for all regions
}
