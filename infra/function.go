package infra

import (
	"encoding/json"
	"errors"
	"fmt"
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

// functionSpec describes a function, and everything that it may do.
type functionSpec struct {
	name    string
	timeout time.Duration
	memory  float64
	env     map[string]*string
	may     []statement
	sources []source
}

// source is a queue that a function reads.
type source struct {
	queue  awssqs.Queue
	batch  float64
	window time.Duration
	// most limits how many of the function the queue may keep busy. Zero is no limit.
	most float64
}

// stage lays out a function's folder: its binary as bootstrap and, if asked, the settings.
func (b *builder) stage(name string, withSettings bool) string {
	dir := filepath.Join(b.Out, "functions", name)
	binary, err := os.ReadFile(filepath.Join(b.Binaries, name))
	if err = errors.Join(err, os.RemoveAll(dir), os.MkdirAll(dir, 0o755)); err == nil {
		err = os.WriteFile(filepath.Join(dir, "bootstrap"), binary, 0o755)
	}
	if text, _ := json.Marshal(b.s); withSettings && err == nil {
		err = os.WriteFile(filepath.Join(dir, env.SettingsFile), text, 0o644)
	}
	b.fail(err)
	return dir
}

// lambda makes a function with its own log group and its own role. An empty roleName gives an unnamed role.
func (b *builder) lambda(scope constructs.Construct, spec functionSpec, roleName, key string, code awslambda.Code) awslambda.Function {
	id := title(spec.name)
	group := &awslogs.CfnLogGroupProps{LogGroupName: new("/" + b.s.Name + "/" + spec.name), RetentionInDays: new(float64(b.s.Retention.Logs / settings.Day))}
	if key != "" {
		group.KmsKeyId = &key
	}
	logs := awslogs.NewCfnLogGroup(scope, new(id+"Logs"), group)
	may := append(slices.Clone(spec.may), allow(*logs.AttrArn(), "logs:CreateLogStream", "logs:PutLogEvents"))
	for _, s := range spec.sources {
		may = append(may, allow(*s.queue.QueueArn(), "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"))
	}
	spec.env[env.Name], spec.env["GOGC"], spec.env["GOMEMLIMIT"] = &b.s.Name, new(env.GCPercent), new(fmt.Sprintf("%.0fMiB", spec.memory*0.7))
	function := awslambda.NewFunction(scope, new(id+"Function"), &awslambda.FunctionProps{
		FunctionName: new(b.s.Named(spec.name)), Runtime: awslambda.Runtime_PROVIDED_AL2023(), Architecture: awslambda.Architecture_ARM_64(),
		Handler: new("bootstrap"), Code: code, Timeout: duration(spec.timeout), MemorySize: &spec.memory, Environment: &spec.env,
		Role:     b.role(scope, id+"FunctionRole", roleName, service("lambda"), may...),
		LogGroup: awslogs.LogGroup_FromLogGroupName(scope, new(id+"LogGroup"), logs.Ref()),
	})
	for _, s := range spec.sources {
		props := &awslambda.EventSourceMappingOptions{EventSourceArn: s.queue.QueueArn(), BatchSize: &s.batch, ReportBatchItemFailures: new(true)}
		if s.window > 0 {
			props.MaxBatchingWindow = duration(s.window)
		}
		if s.most > 0 {
			props.MaxConcurrency = &s.most
		}
		function.AddEventSourceMapping(s.queue.Node().Id(), props)
	}
	return function
}

// function makes one of the audit account's functions.
func (a *auditor) function(spec functionSpec) awslambda.Function {
	spec.env[env.Table], spec.env[env.Account] = a.table.TableName(), awscdk.Aws_ACCOUNT_ID()
	spec.may = append(spec.may, a.useKey()...)
	code := awslambda.Code_FromAsset(new(a.stage(spec.name, true)), nil)
	a.functions[spec.name] = a.lambda(a.stack, spec, a.s.FunctionRole(spec.name), a.s.KMSKey, code)
	return a.functions[spec.name]
}

// useKey allows the customer key, if there is one, only through the services that hold Holdfast's data.
func (a *auditor) useKey() []statement {
	if a.key == nil {
		return nil
	}
	var services []string
	for _, name := range []string{"dynamodb", "sqs", "sns", "secretsmanager"} {
		services = append(services, name+"."+a.Region+"."+*awscdk.Aws_URL_SUFFIX())
	}
	return []statement{allow(a.s.KMSKey, "kms:Decrypt", "kms:GenerateDataKey").when("StringEquals", "kms:ViaService", services...)}
}

// assumes allows one role, by name, in the audited accounts.
func (a *auditor) assumes(role string) statement {
	if !a.s.IsOrganization() {
		return allow(local("iam", "role/"+role), "sts:AssumeRole")
	}
	s := allow(arn("iam", "", "*", "role/"+role), "sts:AssumeRole").because("The role has one name in every audited account, and a condition limits the accounts.")
	if id := a.s.Organization.ID; id != "" {
		return s.when("StringEquals", "aws:ResourceOrgID", id)
	}
	return s.when("StringEquals", "aws:ResourceAccount", append(a.s.AccountIDs(), *awscdk.Aws_ACCOUNT_ID())...)
}
