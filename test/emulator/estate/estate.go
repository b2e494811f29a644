// Package estate fills an emulated account with resources and workloads, for the tests that read the present.
package estate

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sns"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"holdfast/internal/core/service"
)

// Secret is planted wherever an answer to a read could hold one.
const Secret = "planted-4f7c1e-secret"

// Partner is the account that each policy lets in.
const Partner = "444455556666"

// Admit is a policy that lets some accounts do one thing.
func Admit(action, resource string, accounts ...string) string {
	var statements []string
	for _, account := range accounts {
		const format = `{"Sid":"For%s","Effect":"Allow","Principal":{"AWS":"arn:aws:iam::%[1]s:root"},` +
			`"Action":%q,"Resource":%q}`
		statements = append(statements, fmt.Sprintf(format, account, action, resource))
	}
	return `{"Version":"2012-10-17","Statement":[` + strings.Join(statements, ",") + `]}`
}

// Estate makes things in one region of an account. Each has a policy for the Partner, or runs as the Role.
type Estate struct {
	Config aws.Config
	// Role is an ARN, as AddRole gives it.
	Role string
}

// AddRole makes a role that a workload can have, and returns its ARN.
func (e Estate) AddRole(ctx context.Context, name string) (string, error) {
	const trust = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",` +
		`"Principal":{"Service":"lambda.amazonaws.com"}}]}`
	in := &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: new(trust)}
	out, err := iam.NewFromConfig(e.Config).CreateRole(ctx, in)
	if err != nil {
		return "", err
	}
	return *out.Role.Arn, nil
}

var makers = map[string]func(Estate, context.Context, string) error{
	service.Bucket: Estate.bucket, service.Queue: Estate.queue, service.Topic: Estate.topic, service.Key: Estate.key,
	service.Secret: Estate.secret, service.Repository: Estate.repository, service.EventBus: Estate.bus,
	service.LogPolicy: Estate.logPolicy, service.Function: Estate.function, service.ECSService: Estate.ecsService,
}

// Add makes one resource of each of some kinds, all with one name.
func (e Estate) Add(ctx context.Context, name string, kinds ...string) error {
	for _, kind := range kinds {
		if err := makers[kind](e, ctx, name); err != nil {
			return fmt.Errorf("make the %s %s: %w", kind, name, err)
		}
	}
	return nil
}

// Kinds lists all that Add can make.
func Kinds() []string { return slices.Sorted(maps.Keys(makers)) }

func (e Estate) bucket(ctx context.Context, name string) error {
	client := s3.NewFromConfig(e.Config)
	_, made := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})
	text := Admit("s3:GetObject", "arn:aws:s3:::"+name+"/*", Partner)
	_, err := client.PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: &name, Policy: &text})
	return errors.Join(made, err)
}

func (e Estate) queue(ctx context.Context, name string) error {
	in := &sqs.CreateQueueInput{
		QueueName: &name, Attributes: map[string]string{"Policy": Admit("sqs:SendMessage", "*", Partner)},
	}
	_, err := sqs.NewFromConfig(e.Config).CreateQueue(ctx, in)
	return err
}

func (e Estate) topic(ctx context.Context, name string) error {
	in := &sns.CreateTopicInput{Name: &name, Attributes: map[string]string{"Policy": Admit("sns:Publish", "*", Partner)}}
	_, err := sns.NewFromConfig(e.Config).CreateTopic(ctx, in)
	return err
}

func (e Estate) key(ctx context.Context, _ string) error {
	_, err := kms.NewFromConfig(e.Config).CreateKey(ctx, &kms.CreateKeyInput{Policy: new(Admit("kms:*", "*", Partner))})
	return err
}

func (e Estate) secret(ctx context.Context, name string) error {
	client := secretsmanager.NewFromConfig(e.Config)
	_, made := client.CreateSecret(ctx, &secretsmanager.CreateSecretInput{
		Name: &name, SecretString: new(Secret), Description: new(Secret),
	})
	_, err := client.PutResourcePolicy(ctx, &secretsmanager.PutResourcePolicyInput{
		SecretId: &name, ResourcePolicy: new(Admit("secretsmanager:GetSecretValue", "*", Partner)),
	})
	return errors.Join(made, err)
}

func (e Estate) repository(ctx context.Context, name string) error {
	client := ecr.NewFromConfig(e.Config)
	_, made := client.CreateRepository(ctx, &ecr.CreateRepositoryInput{RepositoryName: &name})
	text := `{"Version":"2012-10-17","Statement":[{"Sid":"Pull","Effect":"Allow","Action":"ecr:BatchGetImage",` +
		`"Principal":{"AWS":"arn:aws:iam::` + Partner + `:root"}}]}`
	_, err := client.SetRepositoryPolicy(ctx, &ecr.SetRepositoryPolicyInput{RepositoryName: &name, PolicyText: &text})
	return errors.Join(made, err)
}

func (e Estate) bus(ctx context.Context, name string) error {
	client := eventbridge.NewFromConfig(e.Config)
	_, made := client.CreateEventBus(ctx, &eventbridge.CreateEventBusInput{Name: &name})
	_, err := client.PutPermission(ctx, &eventbridge.PutPermissionInput{
		EventBusName: &name, StatementId: new("partner"), Action: new("events:PutEvents"), Principal: new(Partner),
	})
	return errors.Join(made, err)
}

func (e Estate) logPolicy(ctx context.Context, name string) error {
	_, err := cloudwatchlogs.NewFromConfig(e.Config).PutResourcePolicy(ctx, &cloudwatchlogs.PutResourcePolicyInput{
		PolicyName: &name, PolicyDocument: new(Admit("logs:PutLogEvents", "*", Partner)),
	})
	return err
}

func (e Estate) function(ctx context.Context, name string) error {
	var code bytes.Buffer
	closed := zip.NewWriter(&code).Close()
	client := lambda.NewFromConfig(e.Config)
	_, made := client.CreateFunction(ctx, &lambda.CreateFunctionInput{
		FunctionName: &name, Role: &e.Role, Runtime: lambdatypes.RuntimeProvidedal2023, Handler: new("bootstrap"),
		Code:        &lambdatypes.FunctionCode{ZipFile: code.Bytes()},
		Environment: &lambdatypes.Environment{Variables: map[string]string{"PASSWORD": Secret}},
	})
	_, err := client.AddPermission(ctx, &lambda.AddPermissionInput{
		FunctionName: &name, StatementId: new("partner"), Action: new("lambda:InvokeFunction"),
		Principal: new("arn:aws:iam::" + Partner + ":root"),
	})
	return errors.Join(closed, made, err)
}

// ecsService runs in the cluster main.
func (e Estate) ecsService(ctx context.Context, name string) error {
	client := ecs.NewFromConfig(e.Config)
	clusters, err := client.ListClusters(ctx, nil)
	if err == nil && len(clusters.ClusterArns) == 0 {
		_, err = client.CreateCluster(ctx, &ecs.CreateClusterInput{ClusterName: new("main")})
	}
	_, registered := client.RegisterTaskDefinition(ctx, &ecs.RegisterTaskDefinitionInput{
		Family: &name, TaskRoleArn: &e.Role,
		ContainerDefinitions: []ecstypes.ContainerDefinition{{
			Name: &name, Image: &name, Memory: new(int32(128)), Command: []string{"--password", Secret},
			Environment: []ecstypes.KeyValuePair{{Name: new("PASSWORD"), Value: new(Secret)}},
			LogConfiguration: &ecstypes.LogConfiguration{
				LogDriver: ecstypes.LogDriverAwslogs, Options: map[string]string{"awslogs-group": "/ecs/" + name, "token": Secret},
			},
		}},
	})
	_, made := client.CreateService(ctx, &ecs.CreateServiceInput{
		Cluster: new("main"), ServiceName: &name, TaskDefinition: new(name + ":1"), DesiredCount: new(int32(0)),
	})
	return errors.Join(err, registered, made)
}
