package cloudtrail

import (
	"cmp"
	"encoding/json"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/service"
)

// Uses reads a call that succeeded: as its caller's use of an action, and as a use of the role or resource that it
// was made on. It gives none for any other record.
func (r *Record) Uses() []plan.Use {
	when, err := ParseTime(r.EventTime)
	action := r.action()
	if err != nil || r.ErrorCode != "" || !needsPolicy(action) {
		return nil
	}
	u := plan.Use{Service: serviceOfAction(action), Action: action, Last: when, Source: plan.FromLogs}
	u.Evidence = finding.Evidence{Time: when, EventID: r.id(), EventName: r.EventName, Actor: r.actor().ARN()}
	u.Resource, u.ByName = r.usedResource(u.Service)

	var uses []plan.Use
	caller := fact.PlainARN(cmp.Or(r.UserIdentity.ARN, r.UserIdentity.SessionContext.SessionIssuer.ARN))
	if holder, isHolder := fact.HolderOfARN(caller); isHolder {
		arn, _ := fact.ParseARN(caller)
		own := u
		own.Account, own.Holder = arn.Account, holder
		uses = append(uses, own)
	}
	u.Requester = fact.Requester{ARN: caller}
	who := r.UserIdentity
	if r.EventName == webIdentityEvent {
		u.Requester = fact.Requester{Provider: who.IdentityProvider, Subject: who.UserName}
	}
	u.Holder, u.Account = r.targetOf(u)
	if u.Holder != "" && u.Requester != (fact.Requester{}) {
		uses = append(uses, u)
	}
	return uses
}

// targetOf gives the holder whose trust or resource policy had a say in a call, and its account.
func (r *Record) targetOf(u plan.Use) (fact.Holder, string) {
	if role, isRole := fact.HolderOfARN(u.Resource); isRole && strings.HasPrefix(u.Action, "sts:AssumeRole") {
		arn, _ := fact.ParseARN(u.Resource)
		return role, arn.Account
	}
	target, isResource := fact.ResourceOfARN(u.Resource)
	if !isResource {
		return "", ""
	}
	return target.Holder, cmp.Or(target.Account, r.resourceOfType("AWS::S3::Bucket").AccountID, r.Account())
}

// naming is a parameter that names a call's resource, and what comes before that name in its ARN.
type naming struct{ parameter, prefix string }

// namedBy has each service's namings. The first parameter that a call has is its resource.
var namedBy = withKinds(map[string][]naming{
	"dynamodb": {{"tableName", "table/"}},
	"iam":      {{"groupName", "group/"}, {"roleName", "role/"}, {"userName", "user/"}, {"policyArn", ""}},
	"ssm":      {{"name", "parameter/"}},
	"sts":      {{"roleArn", ""}},
})

// withKinds adds the namings that package service has.
func withKinds(namings map[string][]naming) map[string][]naming {
	for _, k := range service.Kinds() {
		if k.Parameter != "" {
			namings[k.Service.Name] = append(namings[k.Service.Name], naming{k.Parameter, k.Prefix})
		}
	}
	return namings
}

// usedResource gives the ARN that a call was authorized on, or nothing where the record does not make that certain.
func (r *Record) usedResource(service string) (arn string, byName bool) {
	var listed []listedResource
	_ = json.Unmarshal(r.Resources, &listed) // most records have none
	switch {
	case service == "s3" && strings.Contains(r.EventName, "Object") && !strings.HasPrefix(r.EventName, "List"):
		return r.resourceARN("AWS::S3::Object"), false
	case service == "s3":
		return r.bucketARN(), false
	case len(listed) == 1 && strings.Contains(listed[0].ARN, ":"+service+":"):
		return listed[0].ARN, false
	case service == "ssm" && !strings.Contains(r.EventName, "Parameter"), strings.Contains(r.EventName, "InstanceProfile"):
		return "", false
	}
	c := r.call()
	for _, way := range namedBy[service] {
		name := optional[string](c, way.parameter)
		if name == "" {
			continue
		}
		if strings.HasPrefix(name, "arn:") {
			return name, false
		}
		return r.arnInAccount(service, way.prefix, name), service == "iam" || service == "secretsmanager"
	}
	return "", false
}

func (r *Record) bucketARN() string {
	if listed := r.resourceARN("AWS::S3::Bucket"); listed != "" {
		return listed
	}
	name := optional[string](r.call(), "bucketName")
	if name == "" {
		return ""
	}
	return fact.NewResource(fact.Bucket, name, r.AWSRegion, r.Account()).ARN()
}

func (r *Record) arnInAccount(service, prefix, name string) string {
	arn := fact.ARN{
		Partition: fact.Partition(r.AWSRegion), Service: service, Region: r.AWSRegion, Account: r.Account(),
		Resource: prefix + strings.TrimPrefix(name, "/"),
	}
	switch parts := strings.Split(name, "/"); {
	case service == "iam":
		arn.Region = ""
	case service == "sqs" && len(parts) > 1: // a queue's URL ends with its account and its name
		arn.Account, arn.Resource = parts[len(parts)-2], parts[len(parts)-1]
	}
	return arn.String()
}
