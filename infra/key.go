package infra

// usesKeyForData allows the customer key, if there is one, through the services that hold Holdfast's data.
func (a *auditor) usesKeyForData() []statement {
	actions := []string{"kms:Decrypt", "kms:GenerateDataKey"}
	return a.usesKey(actions, "dynamodb", "sqs", "sns", "secretsmanager")
}

// usesKeyForLogs allows it through CloudWatch Logs, which demands the key of whoever writes to an encrypted group.
// Without this a function has no logs, and so no metrics either, since those are lines of its log.
func (a *auditor) usesKeyForLogs() []statement {
	actions := []string{
		"kms:Encrypt", "kms:Decrypt", "kms:ReEncryptFrom", "kms:ReEncryptTo", "kms:GenerateDataKey", "kms:DescribeKey",
	}
	return a.usesKey(actions, "logs")
}

func (a *auditor) usesKey(actions []string, services ...string) []statement {
	if a.key == nil {
		return nil
	}
	var names []string
	for _, service := range services {
		// The name ends the same in every partition, though China's endpoints do not.
		names = append(names, service+"."+a.home().region+".amazonaws.com")
	}
	return []statement{allow(a.s.KMSKey, actions...).when("StringEquals", "kms:ViaService", names...)}
}
