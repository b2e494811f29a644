package predict_test

import (
	"fmt"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
	"holdfast/internal/core/settings"
)

const (
	account             = "123456789012"
	shared   fact.Grant = "arn:aws:iam::aws:policy/Shared"
	pipeline            = "arn:aws:iam::" + account + ":role/ci"
)

// run is some calls of one apply, by an actor, on some day.
func run(day int, actor fact.Actor, calls ...fact.Fact) []*fact.Fact {
	actor.Session = fmt.Sprint("session", day)
	var facts []*fact.Fact
	for i, f := range calls {
		f.ID, f.Account, f.Actor = fmt.Sprint(day, "-", i), account, actor
		f.Time = time.Date(2026, 3, day, 9, 0, i, 0, time.UTC)
		facts = append(facts, &f)
	}
	return facts
}

func TestTheHistorySaysWhoseAnEdgeIs(t *testing.T) {
	ci := fact.Actor{Principal: pipeline, Tool: fact.Terraform}
	otherPipeline := fact.Actor{Principal: pipeline + "-search", Tool: fact.Terraform}
	person := fact.Actor{Principal: "arn:aws:iam::" + account + ":user/al", Tool: fact.Console}
	create := fact.Fact{Op: fact.OpCreate, Holder: "role/api"}
	attach := fact.Fact{Op: fact.OpGrant, Holder: "role/api", Grant: shared}
	detach := fact.Fact{Op: fact.OpRemove, Holder: "role/api", Grant: shared}
	list := fact.Fact{Op: fact.OpList, Grant: shared}

	edge := plan.Edge{Holder: "role/api", Grant: shared}
	listed := plan.Edge{Holder: "role/api", Grant: shared, Origin: plan.Listed}
	role := &plan.State{Holder: "role/api"}
	ownList := []plan.Scope{{Holder: "role/api", Type: fact.Attachment}}
	onlyAttachment := []*plan.Resource{{Address: "a", Action: plan.Delete, Before: &plan.State{Edges: []plan.Edge{edge}}}}
	withItsRole := append([]*plan.Resource{{Address: "r", Before: role, After: role}}, onlyAttachment...)
	roleTrimsItsList := []*plan.Resource{{
		Address: "r", Action: plan.Update, After: &plan.State{Holder: "role/api", Exclusive: ownList},
		Before: &plan.State{Holder: "role/api", Edges: []plan.Edge{listed}, Exclusive: ownList},
	}}
	kept, wide := plan.Edge{Holder: "role/web", Grant: shared}, []plan.Scope{{Grant: shared}}
	accountWideTrims := []*plan.Resource{{
		Address: "w", Action: plan.Update, After: &plan.State{Edges: []plan.Edge{kept}, Exclusive: wide},
		Before: &plan.State{Edges: []plan.Edge{kept, listed}, Exclusive: wide},
	}}

	for name, c := range map[string]struct {
		resources []*plan.Resource
		runs      [][]*fact.Fact
		want      finding.Confidence
	}{
		"granted once": {onlyAttachment, [][]*fact.Fact{run(1, ci, create), run(2, ci, attach)}, ""},
		"granted first by its own stack": {
			onlyAttachment, [][]*fact.Fact{run(1, ci, create, attach), run(2, ci, attach)}, finding.Likely,
		},
		"granted by two later runs": {
			onlyAttachment, [][]*fact.Fact{run(1, ci, create), run(2, ci, attach), run(3, ci, attach)}, finding.Possible,
		},
		"granted again after a removal": {
			onlyAttachment, [][]*fact.Fact{run(1, ci, create, attach), run(2, ci, detach), run(3, ci, attach)}, "",
		},
		"granted first by this stack": {withItsRole, [][]*fact.Fact{run(1, ci, create, attach), run(2, ci, attach)}, ""},
		"listed by its own pipeline":  {roleTrimsItsList, [][]*fact.Fact{run(1, ci, create), run(2, ci, attach)}, ""},
		"listed after another pipeline": {
			roleTrimsItsList, [][]*fact.Fact{run(1, ci, create), run(2, otherPipeline, attach)}, finding.Likely,
		},
		"listed after a person": {
			roleTrimsItsList, [][]*fact.Fact{run(1, ci, create), run(2, person, attach)}, finding.Likely,
		},
		"attached by the account-wide resource": {
			accountWideTrims, [][]*fact.Fact{run(1, ci, create), run(2, ci, attach, list)}, "",
		},
		"adopted by it":          {accountWideTrims, [][]*fact.Fact{run(1, ci, create), run(2, ci, attach)}, finding.Likely},
		"adopted, with no trace": {accountWideTrims, nil, finding.Possible},
	} {
		t.Run(name, func(t *testing.T) {
			history := fact.NewSet(fact.Merge(c.runs...)...)
			p := &plan.Plan{Tool: fact.Terraform, Account: account, Resources: c.resources}
			in := predict.Input{Plans: []*plan.Plan{p}, Settings: new(settings.Default()), History: history}
			report := predict.Check(in, predict.Judgement{})
			var got finding.Confidence
			for _, f := range report.Findings {
				if f.Kind != finding.CrossStackDetach {
					t.Errorf("a finding of the kind %s", f.Kind)
				}
				got = f.Confidence
			}
			if got != c.want || len(report.Effects) != 1 {
				t.Errorf("confidence %q, want %q, with the effects %v", got, c.want, report.Effects)
			}
		})
	}
}
