package infra

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslambda"
	"github.com/aws/aws-cdk-go/awscdk/v2/awslogs"
	"github.com/aws/aws-cdk-go/awscdk/v2/awssqs"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/settings"
	"holdfast/internal/pipeline/function/env"
)

// variables is a function's environment.
type variables = map[string]*string

// functionSpec describes a function, and everything that it may do.
type functionSpec struct {
	name      string
	timeout   time.Duration
	megabytes float64
	env       variables
	may       []statement
	sources   []source
	// assumes names the role, if any, through which a function of the audit stack acts in the audited accounts.
	assumes string
	// roleName is empty for an unnamed role, and logKey for logs under CloudWatch's own encryption.
	roleName, logKey string
}

// source is a queue that a function reads.
type source struct {
	queue  awssqs.Queue
	batch  float64
	window time.Duration
	// concurrency limits how many of the function the queue may keep busy. Zero is no limit.
	concurrency float64
	// onlyIf, if set, is the condition under which the queue is read at all.
	onlyIf awscdk.CfnCondition
}

// heapShare is how much of a function's memory its heap may take before Go's collector works harder.
const heapShare = 0.7

// lambda makes a function with its own log group and its own role.
func (b *builder) lambda(scope constructs.Construct, spec functionSpec, code awslambda.Code) awslambda.Function {
	id := title(spec.name)
	logs := b.logGroup(scope, spec)
	may := append(slices.Clone(spec.may), allow(*logs.AttrArn(), "logs:CreateLogStream", "logs:PutLogEvents"))
	for _, s := range spec.sources {
		may = append(may, allow(*s.queue.QueueArn(), "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"))
	}
	environment := variables{
		env.Name:     &b.s.Name,
		"GOGC":       new(env.GCPercent),
		"GOMEMLIMIT": new(fmt.Sprintf("%.0fMiB", spec.megabytes*heapShare)),
	}
	maps.Copy(environment, spec.env)
	function := awslambda.NewFunction(scope, new(id+"Function"), &awslambda.FunctionProps{
		FunctionName: new(b.s.Named(spec.name)),
		Runtime:      awslambda.Runtime_PROVIDED_AL2023(),
		Architecture: awslambda.Architecture_ARM_64(),
		Handler:      new(handler),
		Code:         code,
		Timeout:      duration(spec.timeout),
		MemorySize:   &spec.megabytes,
		Environment:  &environment,
		Role:         b.role(scope, id+"FunctionRole", spec.roleName, service("lambda"), may...),
		LogGroup:     awslogs.LogGroup_FromLogGroupName(scope, new(id+"LogGroup"), logs.Ref()),
	})
	for _, s := range spec.sources {
		mapping := function.AddEventSourceMapping(s.queue.Node().Id(), s.mapping())
		onlyIf(s.onlyIf, mapping)
	}
	return function
}

func (b *builder) logGroup(scope constructs.Construct, spec functionSpec) awslogs.CfnLogGroup {
	props := &awslogs.CfnLogGroupProps{
		LogGroupName:    new("/" + b.s.Name + "/" + spec.name),
		RetentionInDays: new(float64(b.s.Retention.Logs / settings.Day)),
	}
	if spec.logKey != "" {
		props.KmsKeyId = &spec.logKey
	}
	return awslogs.NewCfnLogGroup(scope, new(title(spec.name)+"Logs"), props)
}

func (s source) mapping() *awslambda.EventSourceMappingOptions {
	options := &awslambda.EventSourceMappingOptions{
		EventSourceArn: s.queue.QueueArn(), BatchSize: &s.batch, ReportBatchItemFailures: new(true),
	}
	if s.window > 0 {
		options.MaxBatchingWindow = duration(s.window)
	}
	if s.concurrency > 0 {
		options.MaxConcurrency = &s.concurrency
	}
	return options
}

// handler is the file that Lambda's bare runtime starts.
const handler = "bootstrap"

// stage makes a fresh folder that holds a function's binary, and returns it.
func (b *builder) stage(name string) string {
	dir := filepath.Join(b.Out, "functions", name)
	binary, err := os.ReadFile(filepath.Join(b.Binaries, name))
	b.fail(err)
	b.fail(writeAlone(dir, handler, binary, 0o755))
	return dir
}

// writeAlone writes a file as the only one in its folder.
func writeAlone(dir, name string, content []byte, mode os.FileMode) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), content, mode)
}

// function makes one of the audit stack's functions, which all get the table, the settings and the customer key.
func (a *auditor) function(spec functionSpec) awslambda.Function {
	dir := a.stage(spec.name)
	text, err := json.Marshal(a.s)
	a.fail(err)
	a.fail(os.WriteFile(filepath.Join(dir, env.SettingsFile), text, 0o644))

	environment := variables{env.Table: a.table.TableName(), env.Account: awscdk.Aws_ACCOUNT_ID()}
	if len(a.parameters) > 0 {
		environment[env.Parameters] = new(a.parametersAsSettings())
	}
	maps.Copy(environment, spec.env)
	spec.env = environment
	if spec.assumes != "" {
		spec.may = slices.Concat(spec.may, a.assumes(spec.assumes))
	}
	spec.may = slices.Concat(spec.may, a.usesKeyForData(), a.usesKeyForLogs())
	spec.roleName = a.s.FunctionRole(spec.name)
	spec.logKey = a.s.KMSKey

	function := a.lambda(a.stack, spec, awslambda.Code_FromAsset(&dir, nil))
	a.functions[spec.name] = function
	return function
}

// assumes allows one role, by name, in the audited accounts.
func (a *auditor) assumes(role string) []statement {
	here := allow(localARN("iam", "role/"+role), "sts:AssumeRole")
	anywhere := allow(arn("iam", "", "*", "role/"+role), "sts:AssumeRole").
		because("The role has one name in every audited account, and a condition limits the accounts.")
	inOrganization := anywhere.when("StringEquals", "aws:ResourceOrgID", a.chosen.Organization.ID)
	switch {
	case a.asks(organizationParameter): // left empty, it is no organization's id, and the second allows nothing
		return []statement{here, inOrganization}
	case a.s.Organization.ID != "":
		return []statement{inOrganization}
	case len(a.s.Accounts) > 0:
		accounts := append(a.s.AccountIDs(), *awscdk.Aws_ACCOUNT_ID())
		return []statement{anywhere.when("StringEquals", "aws:ResourceAccount", accounts...)}
	default:
		return []statement{here}
	}
}
