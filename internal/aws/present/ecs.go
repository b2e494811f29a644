package present

import (
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/service"
	"holdfast/internal/input/inventory"
)

func listECSClusters(r *reading) error {
	out, err := ecs.NewFromConfig(r.config()).ListClusters(r.ctx, &ecs.ListClustersInput{NextToken: r.page()})
	if err != nil {
		return err
	}
	for _, arn := range out.ClusterArns {
		r.listWithin(path.Base(arn), service.ECSService)
	}
	return r.turnPage(out.NextToken)
}

func listECSServices(r *reading) error {
	in := &ecs.ListServicesInput{Cluster: &r.query.Cluster, MaxResults: new(int32(100)), NextToken: r.page()}
	out, err := ecs.NewFromConfig(r.config()).ListServices(r.ctx, in)
	if err != nil {
		return err
	}
	for _, arn := range out.ServiceArns {
		r.listed(path.Base(arn))
	}
	return r.turnPage(out.NextToken)
}

func getECSService(r *reading) error {
	client := ecs.NewFromConfig(r.config())
	in := &ecs.DescribeServicesInput{Cluster: &r.query.Cluster, Services: []string{r.query.Name}}
	out, err := client.DescribeServices(r.ctx, in)
	isMissing := func(f types.Failure) bool { return aws.ToString(f.Reason) == "MISSING" }
	switch {
	case hasCode(err, "ClusterNotFoundException"):
		return r.gone()
	case err != nil:
		return err
	case slices.ContainsFunc(out.Failures, isMissing):
		return r.gone()
	case len(out.Services) == 0 || out.Services[0].Status == nil:
		return empty("DescribeServices")
	case *out.Services[0].Status != "ACTIVE": // a deleted service is described for a while yet
		return r.gone()
	case out.Services[0].TaskDefinition == nil:
		return badAnswer{"DescribeServices", "an external controller chooses its task definition"}
	}
	workload, err := taskDefinition(r, client, *out.Services[0].TaskDefinition)
	if err != nil {
		workload.RolesUnread = true
		r.fail(err)
	}
	return r.found(workload)
}

// taskDefinition reads a revision's roles and log groups. ECS has no call that gives them without the containers'
// environment, and nothing else is copied out of its answer.
func taskDefinition(r *reading, client *ecs.Client, arn string) (inventory.Resource, error) {
	out, err := client.DescribeTaskDefinition(r.ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: &arn})
	if err != nil {
		return inventory.Resource{}, err
	}
	revision := out.TaskDefinition
	if revision == nil {
		return inventory.Resource{}, empty("DescribeTaskDefinition")
	}
	partition := fact.Partition(r.query.Region)
	workload := inventory.Resource{
		Via:      arn,
		Role:     fact.RoleARN(aws.ToString(revision.ExecutionRoleArn), partition, r.Account),
		TaskRole: fact.RoleARN(aws.ToString(revision.TaskRoleArn), partition, r.Account),
	}
	for _, container := range revision.ContainerDefinitions {
		if logging := container.LogConfiguration; logging != nil && logging.Options["awslogs-group"] != "" {
			workload.LogGroups = append(workload.LogGroups, logging.Options["awslogs-group"])
		}
	}
	slices.Sort(workload.LogGroups)
	workload.LogGroups = slices.Compact(workload.LogGroups)
	return workload, nil
}
