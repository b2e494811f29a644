package cloudtrail

import (
	"cmp"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

const (
	sourceS3  = "s3.amazonaws.com"
	sourceKMS = "kms.amazonaws.com"
)

// resourceParameter says what kind of resource a call acts on, and which of its parameters names it, by name or ARN.
type resourceParameter struct{ kind, name string }

var (
	bucket     = resourceParameter{fact.Bucket, "bucketName"}
	queue      = resourceParameter{fact.Queue, "queueUrl"}
	newQueue   = resourceParameter{fact.Queue, "queueName"}
	topic      = resourceParameter{fact.Topic, "topicArn"}
	newTopic   = resourceParameter{fact.Topic, "name"}
	key        = resourceParameter{fact.Key, "keyId"}
	secret     = resourceParameter{fact.Secret, "secretId"}
	repository = resourceParameter{fact.Repository, "repositoryName"}
	function   = resourceParameter{fact.Function, "functionName"}
	eventBus   = resourceParameter{fact.EventBus, "eventBusName"}
	oldBus     = resourceParameter{fact.EventBus, "name"}
	provider   = resourceParameter{fact.OIDCProvider, "openIDConnectProviderArn"}
	newIssuer  = resourceParameter{fact.OIDCProvider, "url"}
)

// The rule patterns' tests of a call's parameters, for the calls that mostly do something else.
var (
	hasPolicyAttribute = []string{
		`{"attributes":{"Policy":[{"exists":true}]}}`,
		`{"attribute":{"Policy":[{"exists":true}]}}`, // as SQS's older protocol has it
	}
	setsPolicy        = []string{`{"attributeName":["Policy"]}`}
	hasRole           = []string{`{"role":[{"exists":true}]}`}
	grantsToPrincipal = []string{`{"granteePrincipal":[{"prefix":"arn:"}]}`}
)

// resourceEvents is the one table of how each service's resource policy is written, and how the resource ends.
var resourceEvents = map[string]map[string]event{
	sourceS3: {
		"PutBucketPolicy":    writesPolicy(bucket, "bucketPolicy"),
		"DeleteBucketPolicy": deletesPolicy(bucket),
		"DeleteBucket":       deletes(bucket),
	},
	// CreateQueue and CreateTopic succeed for a resource that exists, so they start no new lifetime.
	"sqs.amazonaws.com": {
		"CreateQueue":        createsWithAttributes(newQueue),
		"SetQueueAttributes": {op: fact.OpGrant, resource: queue, more: readPolicyAttribute, only: hasPolicyAttribute},
		"AddPermission":      {op: fact.OpGrant, resource: queue, more: readLabelled("actions", "aWSAccountIds")},
		"RemovePermission":   removesStatement(queue, "label"),
		"DeleteQueue":        deletes(queue),
	},
	"sns.amazonaws.com": {
		"CreateTopic":        createsWithAttributes(newTopic),
		"SetTopicAttributes": {op: fact.OpGrant, resource: topic, more: readTopicAttribute, only: setsPolicy},
		"AddPermission":      {op: fact.OpGrant, resource: topic, more: readLabelled("actionName", "aWSAccountId")},
		"RemovePermission":   removesStatement(topic, "label"),
		"DeleteTopic":        deletes(topic),
	},
	sourceKMS: {
		"CreateKey":           {op: fact.OpCreate, more: readCreatedKey},
		"PutKeyPolicy":        writesPolicy(key, "policy"),
		"ScheduleKeyDeletion": deletes(key),
		"CancelKeyDeletion":   {op: fact.OpUndelete, resource: key},
		"CreateGrant":         {op: fact.OpGrant, more: readKeyGrant, only: grantsToPrincipal},
	},
	"secretsmanager.amazonaws.com": {
		"PutResourcePolicy":    writesPolicy(secret, "resourcePolicy"),
		"DeleteResourcePolicy": deletesPolicy(secret),
		"DeleteSecret":         deletes(secret),
		"RestoreSecret":        {op: fact.OpUndelete, resource: secret},
	},
	"ecr.amazonaws.com": {
		"SetRepositoryPolicy":    writesPolicy(repository, "policyText"),
		"DeleteRepositoryPolicy": deletesPolicy(repository),
		"DeleteRepository":       deletes(repository),
	},
	"lambda.amazonaws.com": {
		"CreateFunction20150331":                {op: fact.OpCreate, resource: function, more: readCreatedFunction},
		"UpdateFunctionConfiguration20150331v2": {op: fact.OpGrant, resource: function, more: readRole, only: hasRole},
		"AddPermission20150331":                 {op: fact.OpGrant, resource: function, more: readFunctionPermission},
		"AddPermission20150331v2":               {op: fact.OpGrant, resource: function, more: readFunctionPermission},
		"RemovePermission20150331":              {op: fact.OpRemove, resource: function, more: readFunctionStatement},
		"RemovePermission20150331v2":            {op: fact.OpRemove, resource: function, more: readFunctionStatement},
		"DeleteFunction20150331":                {op: fact.OpDelete, resource: function, more: readDeletedFunction},
	},
	"events.amazonaws.com": {
		"PutPermission":    {op: fact.OpGrant, resource: eventBus, more: readBusPermission},
		"RemovePermission": {op: fact.OpRemove, resource: eventBus, more: readBusRemoval},
		"DeleteEventBus":   deletes(oldBus),
	},
}

func writesPolicy(r resourceParameter, text string) event {
	return event{op: fact.OpGrant, resource: r, edge: edgeParameters{edgeType: fact.ResourcePolicy, content: text}}
}

func createsWithAttributes(r resourceParameter) event {
	return event{op: fact.OpGrant, resource: r, more: readPolicyAttribute, only: hasPolicyAttribute}
}

func deletesPolicy(r resourceParameter) event {
	return event{op: fact.OpRemove, resource: r, edge: edgeParameters{edgeType: fact.ResourcePolicy}}
}

func removesStatement(r resourceParameter, id string) event {
	return event{op: fact.OpRemove, resource: r, edge: edgeParameters{edgeType: fact.Statement, name: id}}
}

func deletes(r resourceParameter) event { return event{op: fact.OpDelete, resource: r} }

// readResource makes the fact's holder the resource that a parameter names.
func (c *call) readResource(p resourceParameter, f *fact.Fact) {
	given := optional[string](c, p.name)
	if given == "" && p == eventBus {
		given = "default"
	}
	if given == "" {
		c.failMissing(p.name)
		return
	}
	if p.kind == fact.Secret {
		given = cmp.Or(c.response().ARN, given) // which is whole, however the caller named the secret
		f.HolderID = fact.SecretSuffix(given)
	}
	c.setResource(p.kind, given, f)
}

// setResource takes a resource as a caller may spell it: by its ARN, its URL or its name.
func (c *call) setResource(kind, given string, f *fact.Fact) {
	resource, isARN := fact.ResourceOfARN(given)
	name := resource.Holder.Name()
	switch {
	case isARN:
	case kind == fact.Queue:
		name = given[strings.LastIndexByte(given, '/')+1:]
	case kind == fact.Function:
		name, _ = splitQualifier(given)
	default:
		name = strings.TrimPrefix(given, "https://")
	}
	resource = fact.NewResource(kind, name, c.AWSRegion, c.Account())
	f.Holder, f.HolderARN = resource.Holder, resource.ARN()
}

// splitQualifier takes a function's name, ARN or partial ARN apart from the alias or version that may end it.
func splitQualifier(given string) (name, qualifier string) {
	if _, rest, isARN := strings.Cut(given, ":function:"); isARN {
		given = rest
	}
	name, qualifier, _ = strings.Cut(given, ":")
	return name, qualifier
}

// readPolicyAttribute reads the Policy among a queue's or a topic's attributes. An empty one deletes the policy.
func readPolicyAttribute(c *call, f *fact.Fact) {
	attributes, found := c.object("attributes")
	if !found {
		attributes, found = c.object("attribute") // as SQS's older protocol has it
	}
	if !found && c.EventName == "SetQueueAttributes" {
		c.failMissing("attributes")
	}
	text := attributes.document("Policy")
	isSet := text != "" || attributes.find("Policy").Exists()
	f.Grant, f.Document = fact.ResourcePolicy.Grant(""), text
	isCreate := strings.HasPrefix(c.EventName, "Create")
	c.isIrrelevant = !isSet || isCreate && text == ""
	if text == "" {
		f.Op = fact.OpRemove
	}
}

// readTopicAttribute reads a topic's policy. A topic always has one, so a tool deletes it by writing SNS's default.
func readTopicAttribute(c *call, f *fact.Fact) {
	c.isIrrelevant = c.required("attributeName") != "Policy"
	f.Grant, f.Document = fact.ResourcePolicy.Grant(""), c.document("attributeValue")
}

// LacksText reports whether a fact is a write of a resource's policy whose text could not be read. It is still a
// change, and what it took away is not known.
func LacksText(f *fact.Fact) bool {
	return f.Op == fact.OpGrant && f.Holder.IsResource() && f.Grant.Type().Holds == fact.HoldsText &&
		policy.Read(f.Document) == nil
}

// readLabelled reads SQS's or SNS's AddPermission, which gives some accounts some actions under a label.
func readLabelled(actions, accounts string) func(*call, *fact.Fact) {
	return func(c *call, f *fact.Fact) {
		s := policy.Allow(nil, []string{f.HolderARN})
		for _, action := range optional[policy.List](c, actions) {
			s.Action = append(s.Action, serviceOf(c.EventSource)+":"+action)
		}
		s.Principal = policy.Principal{"AWS": optional[policy.List](c, accounts)}
		setStatement(f, c.required("label"), s)
	}
}

// setStatement gives a fact one statement as its edge. Without an action or a principal, its text is not known.
func setStatement(f *fact.Fact, id string, s policy.Statement) {
	f.Grant = fact.Statement.Grant(id)
	hasPrincipal := len(s.Principal["AWS"])+len(s.Principal["Service"]) > 0
	if len(s.Action) > 0 && hasPrincipal {
		s.Sid = id
		f.Document = s.Text()
	}
}

// principalOf reads a principal that may be a service, an account, an ARN or *.
func principalOf(name string) policy.Principal {
	switch {
	case name == "":
		return nil
	case strings.Contains(name, ".amazonaws.com") && !strings.HasPrefix(name, "arn:"):
		return policy.Principal{"Service": {name}}
	default:
		return policy.Principal{"AWS": {name}}
	}
}

func readCreatedKey(c *call, f *fact.Fact) {
	f.Document = c.document("policy")
	made := c.response().KeyMetadata
	id := cmp.Or(made.ARN, made.KeyID, c.resourceARN("AWS::KMS::Key"))
	if id == "" {
		c.failMissing("keyId")
	}
	c.setResource(fact.Key, id, f)
}

// readKeyGrant files a grant under the role or user that it is for, which loses it by being made again.
func readKeyGrant(c *call, f *fact.Fact) {
	grantee := c.required("granteePrincipal")
	arn, _ := fact.ParseARN(grantee)
	holder, isHolder := fact.HolderOfARN(grantee)
	isServiceLinked := strings.HasPrefix(holder.Name(), "AWSServiceRoleFor") || strings.HasPrefix(holder.Name(), "aws:")
	c.isIrrelevant = !isHolder || isServiceLinked || arn.Account != c.Account()
	keyID := cmp.Or(c.resourceARN("AWS::KMS::Key"), c.required("keyId"))
	f.Holder, f.Grant = holder, fact.KeyGrant.Grant(fact.Grant(keyID).Name())
}

// readBusPermission reads a whole policy, or else one statement.
func readBusPermission(c *call, f *fact.Fact) {
	if text := c.document("policy"); text != "" {
		f.Grant, f.Document = fact.ResourcePolicy.Grant(""), text
		return
	}
	s := policy.Allow(optional[policy.List](c, "action"), []string{f.HolderARN})
	s.Principal = principalOf(optional[string](c, "principal"))
	if test := optional[struct{ Type, Key, Value string }](c, "condition"); test.Key != "" {
		s.Condition = s.Condition.And(test.Type, test.Key, policy.List{test.Value})
	}
	setStatement(f, c.required("statementId"), s)
}

func readBusRemoval(c *call, f *fact.Fact) {
	if optional[bool](c, "removeAllPermissions") {
		f.Grant = fact.ResourcePolicy.Grant("")
		return
	}
	f.Grant = fact.Statement.Grant(c.required("statementId"))
}
