package agreement

// planOf writes Terraform's plan of a change. With whole unset, it has only the resources that change, and check has to
// find the rest in the log.
func planOf(before, after account, whole bool) []byte {
	changes := []object{}
	for _, s := range settings {
		resourceType, was := resourceOf(s, before)
		_, is := resourceOf(s, after)
		action := "update"
		switch {
		case before[s] == after[s] && (!whole || was == nil):
			continue
		case before[s] == after[s]:
			action = "no-op"
		case was == nil:
			action = "create"
		case is == nil:
			action = "delete"
		}
		changes = append(changes, object{
			"address": resourceType + "." + s.kind[:3] + s.name, "mode": "managed", "type": resourceType,
			"provider_name": "registry.terraform.io/hashicorp/aws",
			"change":        object{"actions": []string{action}, "before": was, "after": is, "after_unknown": object{}},
		})
	}
	provider := object{"name": "aws", "expressions": object{"region": object{"constant_value": region}}}
	return []byte(encode(object{
		"format_version": "1.2", "resource_changes": changes,
		"configuration": object{"provider_config": object{"aws": provider}, "root_module": object{}},
	}))
}

// resourceOf gives the type and the attributes of the resource that manages a setting. Those are nil if there is none.
func resourceOf(s setting, a account) (string, object) {
	value := a[s]
	ifSet := func(attributes object) object {
		if value == "" {
			return nil
		}
		return attributes
	}
	switch s.kind {
	case managed:
		return "aws_iam_policy", object{"arn": managedARN(s.name), "name": s.name, "policy": value}
	case attachment:
		return "aws_iam_role_policy_attachment", ifSet(object{"role": "app", "policy_arn": managedARN(s.name)})
	case inline:
		return "aws_iam_role_policy", ifSet(object{"role": "app", "name": s.name, "policy": value})
	case boundary:
		if value != "" {
			value = managedARN(value)
		}
		return "aws_iam_role", object{
			"arn": appARN, "name": "app", "assume_role_policy": trustsEC2, "permissions_boundary": value,
		}
	case trust:
		return "aws_iam_role", object{"arn": deployARN, "name": "deploy", "assume_role_policy": value}
	case bucket:
		return "aws_s3_bucket_policy", ifSet(object{"bucket": "data", "policy": value})
	case queue:
		return "aws_sqs_queue_policy", ifSet(object{"queue_url": queueURL, "policy": value})
	default:
		return "aws_kms_key_policy", object{"key_id": keyID, "policy": value}
	}
}
