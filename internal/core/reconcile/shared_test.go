package reconcile

import (
	"testing"

	"holdfast/internal/core/fact"
)

const sharedPolicy fact.Grant = "arn:aws:iam::123456789012:policy/shared"

func (in *installation) writeShared(action string) {
	text := `{"Statement":{"Effect":"Allow","Action":"` + action + `","Resource":"*"}}`
	in.happen(byTool, fact.Fact{Op: fact.OpVersion, Grant: sharedPolicy, Default: true, Document: text})
}

// narrowShared narrows a policy that three roles have.
func (in *installation) narrowShared() {
	in.settings.Watch = nil
	in.writeShared("s3:*")
	for _, holder := range []fact.Holder{"role/a", "role/b", "role/c"} {
		in.happen(byTool, fact.Fact{Op: fact.OpGrant, Holder: holder, Grant: sharedPolicy})
	}
	in.writeShared("s3:GetObject")
}

func (in *installation) deny(holder fact.Holder) {
	in.happen(fact.Actor{}, fact.Fact{Op: fact.OpDeny, Holder: holder, Denial: &fact.Denial{Action: "s3:PutObject"}})
}

func TestLaterHoldersJoinTheFindingOfTheirChange(t *testing.T) {
	in := install(t)
	in.narrowShared()
	in.deny("role/c")
	in.alerts(never, "A1 revoked-in-use open 1")
	in.deny("role/a")
	in.deny("role/b")
	in.alerts(never, "A2 revoked-in-use open 3")
	in.writeShared("s3:*")
	in.alerts(never, "A3 revoked-in-use resolved 3")
}

func TestFindingsThatWereStoredApartKeepTheirIDs(t *testing.T) {
	in := install(t)
	in.narrowShared()
	// An earlier release stored no verdict with its shared change.
	forgetChanges := func() {
		for _, r := range in.records {
			for i := range r.Verdicts {
				r.Verdicts[i].Shared = ""
			}
		}
	}
	in.deny("role/a")
	in.alerts(never, "A1 revoked-in-use open 1")
	forgetChanges()
	in.deny("role/b")
	in.alerts(never, "B1 revoked-in-use open 1")
	forgetChanges()

	in.deny("role/a")
	in.deny("role/b")
	in.alerts(never)
	in.writeShared("s3:*")
	in.alerts(never, "A2 revoked-in-use resolved 1", "B2 revoked-in-use resolved 1")
}
