package finding

import "holdfast/internal/core/fact"

// Signs are what the calls around a change say about the code that made it, and about how to undo it.
type Signs struct {
	// Repeat is a grant, by the tool that later removed the edge, that found the edge there already.
	Repeat *Event `json:"repeat,omitempty"`
	// Aggregated means that the changed ClusterRole has an aggregationRule, and Emptied that it was left with no rules.
	Aggregated bool `json:"aggregated,omitempty"`
	Emptied    bool `json:"emptied,omitempty"`
	// Rival is a service account of another namespace, which the changed binding names in place of the holder.
	Rival fact.Holder `json:"rival,omitempty"`
	// Version is the managed policy's version from before the change, if it can still be made the default again.
	Version string `json:"version,omitempty"`
}
