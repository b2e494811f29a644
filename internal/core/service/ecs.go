package service

import "strings"

// The kinds of an ECS cluster, of a service, which is named CLUSTER/NAME, and of a family of task definitions.
const (
	ECSCluster     = "ecs-cluster"
	ECSService     = "ecs-service"
	TaskDefinition = "task-definition"
)

// Revision finds the family and the revision in a task definition's ARN, or in its name, such as web:7. A caller who
// gives no revision means the latest.
func Revision(given string) (family, revision string) {
	if _, rest, isARN := strings.Cut(given, ":task-definition/"); isARN {
		given = rest
	}
	i := strings.LastIndexByte(given, ':')
	if i < 0 || strings.Trim(given[i+1:], "0123456789") != "" {
		return given, ""
	}
	return given[:i], given[i+1:]
}

func familyOf(given string) string {
	family, _ := Revision(given)
	return family
}

// A service names no role. It runs one revision of a task definition, which has two: the task role for its own calls,
// and the execution role with which ECS fetches its images and secrets. A task definition also has its containers'
// environment, so nothing is read of it but those roles and its log groups' names.
func init() {
	cluster := &Kind{
		Name: ECSCluster, Prefix: "cluster/", Default: "default", AdmitsNoCaller: true, Reads: reads("ecs:ListClusters"),
	}
	family := &Kind{
		Name: TaskDefinition, Prefix: "task-definition/", InARN: familyOf, InText: familyOf, AdmitsNoCaller: true,
	}
	service := &Kind{
		Name: ECSService, Prefix: "service/", Parent: cluster, AdmitsNoCaller: true, SetRole: goBackToRevision,
		Reads: reads("ecs:ListServices", "ecs:DescribeServices", "ecs:DescribeTaskDefinition"),
	}

	// An answer has the revision, where a request may have only the family.
	const (
		registered = "response.taskDefinition."
		running    = "response.service.taskDefinition|taskDefinition"
		logGroups  = "containerDefinitions.#.logConfiguration.options.awslogs-group"
	)
	runs := func(name, cluster, revision Path) Fields {
		return Fields{Kind: service, Name: name, Parent: cluster, TaskDefinition: revision}
	}
	add(Service{
		Name:       "ecs",
		Kinds:      []*Kind{cluster, family, service},
		HasSecrets: true,
		Calls: []Call{
			{Event: "RegisterTaskDefinition", Does: Registers, Fields: Fields{
				Kind: family, Name: registered + "taskDefinitionArn|family",
				TaskRole: "taskRoleArn|" + registered + "taskRoleArn", Role: "executionRoleArn|" + registered + "executionRoleArn",
				LogGroups: logGroups + "|" + registered + logGroups,
			}},
			{Event: "CreateService", Does: Creates, Fields: runs("serviceName", "cluster", running)},
			// Autoscaling makes this call all day, with no task definition.
			{Event: "UpdateService", Does: Writes, Fields: runs("service", "cluster", running).when(has("taskDefinition"))},
			{Event: "DeleteService", Does: Deletes, Fields: runs("service", "cluster", "")},
		},
		Terraform: []Type{
			{Type: "aws_ecs_cluster", Is: true, Fields: cluster.named("name"), DeleteAction: "ecs:DeleteCluster"},
			{Type: "aws_ecs_task_definition", Is: true, Fields: Fields{
				Kind: family, Name: "family", TaskRole: "task_role_arn", Role: "execution_role_arn",
			}},
			{Type: "aws_ecs_service", Is: true, Fields: runs("name", "cluster", "task_definition")},
		},
		CloudFormation: []Type{
			{Type: "AWS::ECS::Cluster", Is: true, Fields: cluster.named("ClusterName"), Ref: RefIsName},
			// CloudFormation replaces a task definition for nearly any change. That only adds a revision to the family, so
			// it is taken for an update.
			{Type: "AWS::ECS::TaskDefinition", Is: true, Ref: RefIsARN, ARNAttribute: "TaskDefinitionArn", Fields: Fields{
				Kind: family, Name: "Family", TaskRole: "TaskRoleArn", Role: "ExecutionRoleArn",
			}},
			{
				Type: "AWS::ECS::Service", Is: true, Fields: runs("ServiceName", "Cluster", "TaskDefinition"),
				ReplacedBy: []string{"Cluster", "Role", "SchedulingStrategy"}, MayBeReplacedBy: []string{"LaunchType"},
			},
		},
	})
}

// goBackToRevision gives a service its role by the one call that needs none of its containers' settings.
func goBackToRevision(m Mend) Command {
	cluster, name, _ := strings.Cut(m.Name, "/")
	c := aws("ecs", "update-service", "--cluster", cluster, "--service", name, "--task-definition", m.TaskDefinition)
	c.Warning = "This goes back to the last revision that had the role, and so to its containers too. To keep the " +
		"present ones, or if that revision has been deregistered, register a new one with the role instead."
	return c
}
