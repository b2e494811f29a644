package cloudtrail

import (
	"cmp"
	"strconv"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Of a function, Holdfast reads its role and its permissions, and nothing else.

func readCreatedFunction(c *call, f *fact.Fact) { f.Policy = optional[string](c, "role") }

func readRole(c *call, f *fact.Fact) {
	f.Grant, f.Policy = fact.ExecutionRole.Grant(""), optional[string](c, "role")
	c.isIrrelevant = f.Policy == ""
}

func (c *call) qualifier() string {
	_, inName := splitQualifier(optional[string](c, "functionName"))
	return cmp.Or(optional[string](c, "qualifier"), inName)
}

func readDeletedFunction(c *call, _ *fact.Fact) { c.isIrrelevant = c.qualifier() != "" } // only one version goes

// readFunctionStatement names a permission. An alias has a policy of its own, so its name is part of the grant's.
// A numbered version's permissions go with that version, which Holdfast does not follow.
func readFunctionStatement(c *call, f *fact.Fact) {
	id, alias := c.required("statementId"), c.qualifier()
	_, err := strconv.Atoi(alias)
	c.isIrrelevant = err == nil
	if alias != "" {
		id = alias + ":" + id
	}
	f.Grant = fact.Statement.Grant(id)
}

// functionConditions says what Lambda makes of each of AddPermission's optional parameters.
var functionConditions = []struct{ parameter, operator, key string }{
	{"sourceArn", "ArnLike", "AWS:SourceArn"},
	{"sourceAccount", "StringEquals", "AWS:SourceAccount"},
	{"principalOrgID", "StringEquals", "aws:PrincipalOrgID"},
	{"functionUrlAuthType", "StringEquals", "lambda:FunctionUrlAuthType"},
	{"invokedViaFunctionUrl", "Bool", "lambda:InvokedViaFunctionUrl"},
	{"eventSourceToken", "StringEquals", "lambda:EventSourceToken"},
}

func readFunctionPermission(c *call, f *fact.Fact) {
	readFunctionStatement(c, f)
	resource := strings.TrimSuffix(f.HolderARN+":"+c.qualifier(), ":")
	s := policy.Allow(optional[policy.List](c, "action"), []string{resource})
	s.Principal = principalOf(optional[string](c, "principal"))
	for _, row := range functionConditions {
		if values := optional[policy.List](c, row.parameter); len(values) > 0 {
			s.Condition = s.Condition.And(row.operator, row.key, values)
		}
	}
	setStatement(f, f.Grant.Name(), s)
}
