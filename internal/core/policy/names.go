package policy

import (
	"slices"
	"strings"
)

// broadPolicies are the words in the names of AWS's policies that span most services.
var broadPolicies = []string{"administrator", "poweruser", "viewonly", "securityaudit", "datascientist", "supportuser"}

// supportingServices are found in AWS's policies for other services, or go by another name in their own.
var supportingServices = []string{
	"autoscaling", "cloudformation", "cloudwatch", "ec2", "ec2messages", "ecr", "eks-auth", "elasticfilesystem",
	"elasticloadbalancing", "es", "events", "execute-api", "iam", "kms", "lambda", "logs", "s3", "secretsmanager", "sns",
	"ssm", "ssmmessages", "states", "sts", "tag", "xray",
}

// NameSuggests reports whether one of AWS's managed policies may allow an action, going by its name alone. AWS names
// them after their service, so AmazonSQSFullAccess is unlikely to be why a call to Translate is denied.
func NameSuggests(name, action string) bool {
	name = strings.ToLower(name)
	service, _, _ := strings.Cut(strings.ToLower(action), ":")
	stem, _, _ := strings.Cut(service, "-")
	isBroad := name == "readonlyaccess" || slices.ContainsFunc(broadPolicies, func(word string) bool {
		return strings.Contains(name, word)
	})
	return isBroad || strings.Contains(name, stem) || slices.Contains(supportingServices, service)
}
