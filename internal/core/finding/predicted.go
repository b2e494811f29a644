package finding

// Predicted is the status of a finding about a deployment that has not run yet.
const Predicted Status = "predicted"

// Hazard is the kind of a finding in which nothing is lost yet, and something is in place that will take an edge.
const Hazard Kind = "hazard"
