package finding

// Predicted is the status of a finding about a deployment that has not run yet.
const Predicted Status = "predicted"
