package service

// EventBus is the kind of an EventBridge bus.
const EventBus = "event-bus"

func init() {
	bus := &Kind{
		Name: EventBus, Prefix: "event-bus/", Default: "default",
		Console: "/events/home?region={region}#/eventbus/{name}",
		Reads:   reads("events:ListEventBuses", "events:DescribeEventBus"),
		PutPolicy: func(m Mend) Command {
			return aws("events", "put-permission", "--event-bus-name", m.Name, "--policy", m.Policy)
		},
		AddStatement: addBusPermission,
	}
	inCall := Statement{
		ID: "statementId", Action: "action", Principal: "principal",
		Operator: "condition.type", Key: "condition.key", Value: "condition.value",
	}
	inTerraform := Statement{
		ID: "statement_id", Action: "action", DefaultAction: "events:PutEvents", Principal: "principal",
		Operator: "condition.type", Key: "condition.key", Value: "condition.value",
	}
	inTemplate := Statement{
		ID: "StatementId", Whole: "Statement", Action: "Action", Principal: "Principal",
		Operator: "Condition.Type", Key: "Condition.Key", Value: "Condition.Value",
	}
	removesAll := Test{Path: "removeAllPermissions", Value: "true"}
	add(Service{
		Name:  "events",
		Kinds: []*Kind{bus},
		Calls: []Call{
			{Event: "PutPermission", Does: Writes, Fields: bus.policy("eventBusName", "policy").when(has("policy"))},
			{Event: "PutPermission", Does: Writes, Fields: bus.statement("eventBusName", inCall)},
			{Event: "RemovePermission", Does: Removes, Fields: bus.named("eventBusName").when(removesAll)},
			{Event: "RemovePermission", Does: Removes, Fields: bus.statement("eventBusName", Statement{ID: "statementId"})},
			{Event: "DeleteEventBus", Does: Deletes, Needs: "name", Fields: bus.named("name")},
		},
		Terraform: []Type{
			{Type: "aws_cloudwatch_event_bus", Is: true, Fields: bus.named("name"), DeleteAction: "events:DeleteEventBus"},
			{Type: "aws_cloudwatch_event_bus_policy", ReplacesStatements: true, Fields: bus.policy("event_bus_name", "policy")},
			{Type: "aws_cloudwatch_event_permission", Fields: bus.statement("event_bus_name", inTerraform)},
		},
		CloudFormation: []Type{
			{Type: "AWS::Events::EventBus", Is: true, Fields: bus.policy("Name", "Policy"), Ref: RefIsName},
			{
				Type: "AWS::Events::EventBusPolicy", Fields: bus.statement("EventBusName", inTemplate),
				ReplacedBy: []string{"EventBusName"},
			},
		},
	})
}

func addBusPermission(m Mend) Command {
	p := m.Permission
	c := aws("events", "put-permission", "--event-bus-name", m.Name,
		"--statement-id", p.ID, "--action", p.Actions[0], "--principal", p.Principals[0])
	for operator, keys := range p.Conditions { // EventBridge takes one test at most
		for key, values := range keys {
			c = c.with("--condition", asJSON(struct{ Type, Key, Value string }{operator, key, values[0]}))
		}
	}
	return c
}
