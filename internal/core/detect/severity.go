package detect

import "holdfast/internal/core/finding"

// grounds are what a rule knows that bears on how severe its verdict is, apart from how sure it is.
type grounds struct {
	// byHand means that only people took part, who see the result for themselves.
	byHand bool
	// soonOver means that the access was back within minutes.
	soonOver bool
	// nothingTaken means that the holder never had what it is refused, and that nothing suggests that it needs it.
	nothingTaken bool
	// mayBeMeant means that the same calls are also how people do ordinary work, as when a change is tried and reverted.
	mayBeMeant bool
}

// restsOnDenials has the kinds that are made of denials. Each is as severe as its cause is sure.
var restsOnDenials = map[finding.Kind]bool{
	finding.RevokedInUse: true, finding.StrandedCluster: true, finding.NewDenials: true, finding.SilentDenial: true,
}

// severityOf is the only function that gives a verdict its severity.
func severityOf(v *finding.Verdict, g grounds) finding.Severity {
	switch {
	case len(v.Denied) > 0 && !restsOnDenials[v.Kind]:
		return finding.High
	case g.byHand, g.soonOver, g.nothingTaken:
		return finding.Low
	case g.mayBeMeant, v.Confidence == finding.Possible:
		return finding.Medium
	default:
		return finding.High
	}
}
