// Package hazard finds what has lost nothing yet but is set up to: the next apply, destroy or reconcile will take a
// permission away. It judges how IAM stands at the end of some facts, and Kubernetes objects that manage IAM. Like the
// detectors it returns data, and package advice words it.
package hazard

import (
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// Type is the sort of hazard. The values are a public contract: they are the `hazard` field of a finding.
type Type string

// The types.
const (
	AccountWide      Type = "account-wide-attachment"
	ExclusiveWriter  Type = "exclusive-writer"
	SharedDeployRole Type = "shared-deploy-role"
	DeletedPrincipal Type = "deleted-principal"
	LeftoverMend     Type = "leftover-mend"
	ControllerFight  Type = "controller-fight"
)

// Hazard is one thing that is armed. Of the details, the one for its Type is set.
type Hazard struct {
	Type    Type
	Account string // empty for a manifest that does not give it
	// Subject names what is armed, and stays the same for as long as it is. A finding's id is made from it.
	Subject    string
	Confidence finding.Confidence
	// Actor is who would do the damage, and Stack its name, where those are known.
	Actor    fact.Actor
	Stack    string
	Victims  []Victim
	Evidence []*fact.Fact

	Listing *fact.Fact // an account-wide attachment's latest
	Writer  *Writer
	Sharing *Sharing
	Trust   *DeadTrust
	Mend    *Mend
	Fight   *Fight
}

// Victim is an edge that a hazard puts at risk.
type Victim struct {
	Holder fact.Holder
	Grant  fact.Grant
	// Stack owns the edge, and Granter made it. Either may be unknown.
	Stack   string
	Granter *fact.Fact
	// Object is the Kubernetes object that declares the edge, as kubectl names it.
	Object string
}

// Input is what hazards are looked for in.
type Input struct {
	Facts *fact.Set
	// Snapshots gives, by account, the time of a snapshot that listed every holder. A holder that the facts last
	// mention before then is gone.
	Snapshots map[string]time.Time
	Objects   []Object
	Settings  *settings.Settings
}

// Result is what was found.
type Result struct {
	Hazards []Hazard
	// Unsure lists what may be armed, but has no victim that the input can name.
	Unsure []Hazard
}

// add files a hazard by whether it has a victim.
func (r *Result) add(h Hazard) {
	if len(h.Victims) > 0 {
		r.Hazards = append(r.Hazards, h)
	} else {
		r.Unsure = append(r.Unsure, h)
	}
}

func (r *Result) addIn(a *account, h Hazard) {
	h.Account = a.id
	r.add(h)
}

// Find looks for every type of hazard. The same input gives the same result, in the same order.
func Find(in Input) Result {
	var result Result
	accounts := readAccounts(in)
	// A manifest shows a role's list of policies, which logs only hint at, so its verdict on a role stands alone.
	judged := findFights(in.Objects, accounts, &result)
	for _, a := range accounts {
		a.findAccountWide(&result)
		a.findSharedDeployRoles(&result)
		for _, life := range a.holders {
			if !judged[life] {
				a.findExclusiveWriters(life, &result)
			}
			a.findDeletedPrincipals(life, &result)
			a.findLeftoverMends(life, &result)
		}
		a.findUnattachedMends(&result)
	}
	return result
}
