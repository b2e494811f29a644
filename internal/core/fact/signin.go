package fact

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// OpSignIn is a CI job's sign-in with an OIDC token. Its Actor is the session that it began, with the job's Project.
const OpSignIn Op = "sign-in"

// HashKey reduces an access key's id to what ties a sign-in to the calls made with it. The id itself is never stored.
func HashKey(id string) string {
	if id == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:12])
}

// MayBeCIJob reports whether a CI job may have signed in as the actor. People have users and Identity Center's roles,
// and a controller signs in from its cluster. Leaving those out saves looking for a sign-in that is never there.
func (a Actor) MayBeCIJob() bool { return a.IsTeamRole() && a.Tool != Crossplane && a.Tool != ACK }

// SignInSubject is the journal that holds the sign-in behind the fact's key, if the log has one.
func (f *Fact) SignInSubject() Subject { return Subject{OfJournal, f.Account, "sign-in#" + f.KeyHash} }

// ProjectIn returns the project of the sign-in among some facts, or "" if there is none.
func ProjectIn(signIns []*Fact) string {
	if len(signIns) == 0 {
		return ""
	}
	return signIns[0].Actor.Project
}

// LatestSignIn is the latest time that the sign-in behind a call can have. Two services' clocks date the two.
func (f *Fact) LatestSignIn() time.Time { return f.Time.Add(time.Minute) }

// WithProject returns a copy of the fact whose actor has the project of its sign-in, or the fact itself if it has none.
func (f *Fact) WithProject(source Source) *Fact {
	if f.KeyHash == "" {
		return f
	}
	joined := *f
	joined.Actor.Project = ProjectIn(source.History(f.SignInSubject()))
	return &joined
}
