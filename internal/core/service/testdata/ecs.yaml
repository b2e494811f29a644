calls:
  # A role may be a bare name, and is kept without its path so that both spellings agree.
  - event: RegisterTaskDefinition
    request: {family: web, taskRoleArn: app, executionRoleArn: 'arn:aws:iam::123456789012:role/team/pull', containerDefinitions: [{name: web, environment: [{name: PASSWORD, value: SECRET}]}]}
    response: {taskDefinition: {taskDefinitionArn: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web:7', containerDefinitions: [{name: web, environment: [{name: PASSWORD, value: SECRET}]}]}}
    fact:
      op: register
      holder: task-definition/web
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web'
      version: '7'
      policy: 'arn:aws:iam::123456789012:role/app'
      execution_role: 'arn:aws:iam::123456789012:role/pull'
  # Of a container's log options, which may hold a token, only a group's name is kept.
  - event: RegisterTaskDefinition
    request:
      family: web
      containerDefinitions:
        - {name: web, logConfiguration: {logDriver: awslogs, options: {awslogs-group: /ecs/web, awslogs-region: eu-west-1}}}
        - {name: proxy, logConfiguration: {logDriver: awslogs, options: {awslogs-group: /ecs/proxy}}}
        - {name: worker, logConfiguration: {logDriver: awslogs, options: {awslogs-group: /ecs/web}}}
        - {name: agent, logConfiguration: {logDriver: splunk, options: {splunk-token: hunter2}}}
        - {name: odd, logConfiguration: {logDriver: awslogs, options: {awslogs-group: 'no name; at all'}}}
        - {name: quiet}
    fact:
      op: register
      holder: task-definition/web
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web'
      log_groups: [/ecs/proxy, /ecs/web]
  - event: RegisterTaskDefinition
    request: {family: web}
    fact:
      op: register
      holder: task-definition/web
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web'
  - event: RegisterTaskDefinition
    request: {omitted: true}
    response: {taskDefinition: {taskDefinitionArn: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web:7', taskRoleArn: 'arn:aws:iam::123456789012:role/app'}}
    fact:
      op: register
      holder: task-definition/web
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web'
      version: '7'
      policy: 'arn:aws:iam::123456789012:role/app'
  - event: RegisterTaskDefinition
    request: {omitted: true}
    error: omitted the parameters
  - event: CreateService
    request: {cluster: prod, serviceName: shop, taskDefinition: 'web:7'}
    fact:
      op: create
      holder: ecs-service/prod/shop
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:service/prod/shop'
      grant: task-role
      via: 'web:7'
  - event: UpdateService
    request: {cluster: 'arn:aws:ecs:eu-west-1:123456789012:cluster/prod', service: shop, taskDefinition: web}
    response: {service: {taskDefinition: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web:8'}}
    fact:
      op: set
      holder: ecs-service/prod/shop
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:service/prod/shop'
      grant: task-role
      via: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web:8'
  - event: UpdateService
    request: {cluster: prod, service: shop, desiredCount: 3}
    response: {service: {taskDefinition: 'arn:aws:ecs:eu-west-1:123456789012:task-definition/web:8'}}
  - event: DeleteService
    request: {cluster: prod, service: 'arn:aws:ecs:eu-west-1:123456789012:service/prod/shop'}
    fact:
      op: delete
      holder: ecs-service/prod/shop
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:service/prod/shop'
  # An older service's ARN lacks its cluster.
  - event: DeleteService
    request: {cluster: prod, service: 'arn:aws:ecs:eu-west-1:123456789012:service/shop'}
    fact:
      op: delete
      holder: ecs-service/prod/shop
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:service/prod/shop'
  - event: DeleteService
    request: {service: shop}
    fact:
      op: delete
      holder: ecs-service/default/shop
      holder_arn: 'arn:aws:ecs:eu-west-1:123456789012:service/default/shop'

terraform:
  - type: aws_ecs_cluster
    values: {name: prod}
    gives: [ecs-cluster/prod]
  - type: aws_ecs_task_definition
    values: {family: web, task_role_arn: app, execution_role_arn: 'arn:aws:iam::123456789012:role/pull'}
    gives:
      - task-definition/web
      - 'task-definition/web execution-role arn:aws:iam::123456789012:role/pull'
      - 'task-definition/web task-role arn:aws:iam::123456789012:role/app'
  - type: aws_ecs_service
    values: {name: shop, cluster: 'arn:aws:ecs:eu-west-1:123456789012:cluster/prod', task_definition: 'web:7'}
    gives: ['ecs-service/prod/shop web:7']

cloudformation:
  - type: AWS::ECS::Cluster
    values: {ClusterName: prod}
    gives: [ecs-cluster/prod]
  - type: AWS::ECS::TaskDefinition
    values: {Family: web, TaskRoleArn: app, ExecutionRoleArn: 'arn:aws:iam::123456789012:role/pull'}
    gives:
      - 'task-definition/web execution-role arn:aws:iam::123456789012:role/pull'
      - 'task-definition/web task-role arn:aws:iam::123456789012:role/app'
  - type: AWS::ECS::Service
    values: {ServiceName: shop, TaskDefinition: web}
    gives: ['ecs-service/default/shop web']
