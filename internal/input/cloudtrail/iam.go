package cloudtrail

import (
	"cmp"
	"encoding/json"

	"holdfast/internal/core/fact"
)

func readCreatedHolder(c *call, f *fact.Fact) {
	made := c.response()
	f.HolderID = cmp.Or(made.Role.RoleID, made.User.UserID, made.Group.GroupID)
	f.HolderARN = cmp.Or(made.Role.ARN, made.User.ARN, made.Group.ARN)
	f.Document = c.document("assumeRolePolicyDocument")
	f.Policy = optional[string](c, "permissionsBoundary")
	readTags(c, f)
}

// readTags reads IAM's list of keys and values. Tags only help to name a stack, so any other shape is passed over.
func readTags(c *call, f *fact.Fact) {
	var list []struct{ Key, Value string }
	if err := json.Unmarshal([]byte(c.find("tags").Raw), &list); err != nil || len(list) == 0 {
		return
	}
	f.Tags = make(map[string]string, len(list))
	for _, tag := range list {
		f.Tags[tag.Key] = tag.Value
	}
}

func readTagKeys(c *call, f *fact.Fact) {
	f.Tags = map[string]string{}
	for _, key := range optional[[]string](c, "tagKeys") {
		f.Tags[key] = ""
	}
}

// readCreatedPolicy reads a policy's first version. The ARN is in the response, or else follows from the name.
func readCreatedPolicy(c *call, f *fact.Fact) {
	f.Version, f.Default, f.Document = "v1", true, c.document("policyDocument")
	f.Grant = fact.Grant(cmp.Or(c.response().Policy.ARN, optional[string](c, "policyArn")))
	if name := optional[string](c, "policyName"); name != "" && f.Grant == "" {
		arn := fact.ARN{Partition: fact.Partition(c.AWSRegion), Service: "iam", Account: c.Account()}
		arn.Resource = "policy" + cmp.Or(optional[string](c, "path"), "/") + name
		f.Grant = fact.Grant(arn.String())
	}
	if !f.Grant.IsManaged() {
		c.failMissing("policyArn")
	}
}

func readCreatedVersion(c *call, f *fact.Fact) {
	f.Version = c.response().PolicyVersion.VersionID
	f.Default = optional[bool](c, "setAsDefault")
	f.Document = c.document("policyDocument")
}

func readVersionID(c *call, f *fact.Fact) { f.Version = optional[string](c, "versionId") }
