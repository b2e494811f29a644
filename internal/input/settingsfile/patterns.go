package settingsfile

// The patterns that a release's CloudFormation parameters share with the file. Each is for a whole value, and means the
// same in Go and in Java.
const (
	AccountPattern      = `\d{12}`
	OrganizationPattern = `o-[a-z0-9]{10,32}`
	UnitPattern         = `r-[a-z0-9]{4,32}|ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}`
	RegionPattern       = `[a-z]{2}(-[a-z]+)+-\d`
	SecretPattern       = `[\w/+=.@-]+|arn:[\w-]+:secretsmanager:[\w-]+:\d{12}:secret:[\w/+=.@-]+`
	// SlackTokenPattern matches a token or a webhook's URL.
	SlackTokenPattern = `(?s:xox.*|.*://.*)`
	// IntegrationKeyPattern matches a key of a PagerDuty service, which is hexadecimal, or of an orchestration.
	IntegrationKeyPattern = `[0-9a-f]{32}|R[0-9A-Z]{31}`
)
