package present

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"holdfast/internal/input/inventory"
)

// Lambda has no call that gives a function's role without its environment. Only the role and the log group are copied
// out of these answers.

func listFunctions(r *reading) error {
	out, err := lambda.NewFromConfig(r.config()).ListFunctions(r.ctx, &lambda.ListFunctionsInput{Marker: r.page()})
	if err != nil {
		return err
	}
	for _, listed := range out.Functions {
		name := aws.ToString(listed.FunctionName)
		if !r.query.RolesOnly {
			r.listed(name)
			continue
		}
		function := functionOf(r, name, listed.Role, listed.LoggingConfig)
		function.PolicyUnread = true
		_ = r.found(function)
	}
	return r.turnPage(out.NextMarker)
}

func functionOf(r *reading, name string, role *string, logging *types.LoggingConfig) inventory.Resource {
	group := "/aws/lambda/" + name
	if logging != nil && logging.LogGroup != nil {
		group = *logging.LogGroup
	}
	return inventory.Resource{
		Query: inventory.Query{Kind: r.query.Kind, Region: r.query.Region, Name: name},
		Role:  aws.ToString(role), RolesUnread: role == nil, LogGroups: []string{group},
	}
}

// getFunction keeps the role even where a policy cannot be read.
func getFunction(r *reading) error {
	client := lambda.NewFromConfig(r.config())
	out, err := client.GetFunctionConfiguration(r.ctx, &lambda.GetFunctionConfigurationInput{FunctionName: &r.query.Name})
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return r.gone()
	case err != nil:
		return err
	case out.Role == nil:
		return empty("GetFunctionConfiguration")
	}
	function := functionOf(r, r.query.Name, out.Role, out.LoggingConfig)
	function.Policy, err = functionPolicy(r, client, nil)
	if err == nil {
		function.Aliases, err = aliasPolicies(r, client)
	}
	if err != nil {
		function.PolicyUnread = true
		r.fail(err)
	}
	return r.found(function)
}

// functionPolicy reads the policy of an alias, or with nil the function's own. It is empty if there is none.
func functionPolicy(r *reading, client *lambda.Client, alias *string) (inventory.Text, error) {
	out, err := client.GetPolicy(r.ctx, &lambda.GetPolicyInput{FunctionName: &r.query.Name, Qualifier: alias})
	switch {
	case hasCode(err, "ResourceNotFoundException"):
		return "", nil
	case err != nil:
		return "", err
	case aws.ToString(out.Policy) == "":
		return "", empty("GetPolicy")
	default:
		return inventory.Text(*out.Policy), nil
	}
}

func aliasPolicies(r *reading, client *lambda.Client) (map[string]inventory.Text, error) {
	policies := map[string]inventory.Text{}
	pages := lambda.NewListAliasesPaginator(client, &lambda.ListAliasesInput{FunctionName: &r.query.Name})
	for pages.HasMorePages() {
		page, err := pages.NextPage(r.ctx)
		if err != nil {
			return nil, err
		}
		for _, alias := range page.Aliases {
			policies[aws.ToString(alias.Name)], err = functionPolicy(r, client, alias.Name)
			if err != nil {
				return nil, err
			}
		}
	}
	return policies, nil
}
