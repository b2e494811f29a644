package infra

// This file has the means by which a release's audit stack takes a setting as a parameter. Each value that comes from
// one is a CDK token: a placeholder string, which synthesis replaces with CloudFormation's own functions.

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/constructs-go/constructs/v10"
)

// expression is true or false once CloudFormation has the parameters.
type expression = awscdk.ICfnConditionExpression

// parameter is an optional parameter of the audit stack.
type parameter struct {
	// isGiven says that it is not empty or, for a flag, that it is true. It uses only what a template rule may.
	isGiven expression
	// asJSON is its value as the settings file would have it.
	asJSON string
	// items is a list's value, and nil for the other types.
	items *[]*string
}

// askForText adds a parameter that is empty or fits a pattern, and returns its value.
func (a *auditor) askForText(name, pattern, description string) string {
	value := *a.optional(name, "String", pattern, description).ValueAsString()
	a.parameters[name] = &parameter{
		isGiven: awscdk.Fn_ConditionNot(awscdk.Fn_ConditionEquals(value, "")),
		asJSON:  `"` + value + `"`,
	}
	return value
}

// askForList adds a parameter whose items, with commas between them, each fit a pattern. It returns a list token.
func (a *auditor) askForList(name, pattern, description string) []string {
	items := a.optional(name, "CommaDelimitedList", pattern, description).ValueAsList()
	p := &parameter{
		isGiven: awscdk.Fn_ConditionNot(awscdk.Fn_ConditionEachMemberEquals(items, new(""))),
		items:   items,
	}
	a.parameters[name] = p
	// An empty parameter is a list of one empty item, which the settings would take for a value.
	p.asJSON = either(a.given(name), `["`+*awscdk.Fn_Join(new(`","`), items)+`"]`, "[]")
	return listToken(items)
}

func (a *auditor) optional(name, kind, pattern, description string) awscdk.CfnParameter {
	return awscdk.NewCfnParameter(a.stack, &name, &awscdk.CfnParameterProps{
		Type: &kind, Default: "", AllowedPattern: new("(" + pattern + ")?"), Description: &description,
	})
}

// askForOneOf adds a parameter that has one of two values, and counts as given when it has not the usual one.
func (a *auditor) askForOneOf(name, usual, other, description string) string {
	value := *awscdk.NewCfnParameter(a.stack, &name, &awscdk.CfnParameterProps{
		Default: usual, AllowedValues: &[]*string{&usual, &other}, Description: &description,
	}).ValueAsString()
	a.parameters[name] = &parameter{isGiven: awscdk.Fn_ConditionEquals(value, other), asJSON: `"` + value + `"`}
	return value
}

// askForFlag adds a parameter that is false by default.
func (a *auditor) askForFlag(name, description string) {
	unquoted := a.askForOneOf(name, "false", "true", description)
	a.parameters[name].asJSON = unquoted
}

// acknowledge silences one of the checks that CDK makes of a template as it synthesizes it.
func (a *auditor) acknowledge(check, reason string) {
	awscdk.Validations_Of(a.stack).Acknowledge(&awscdk.Acknowledgment{
		Id: new("CloudFormation-Validate::" + check), Reason: &reason,
	})
}

// asks reports whether the stack has a parameter.
func (a *auditor) asks(name string) bool { return a.parameters[name] != nil }

// given is the condition that a parameter was given. It is nil if the stack has no such parameter.
func (a *auditor) given(name string) awscdk.CfnCondition {
	p := a.parameters[name]
	switch {
	case p == nil:
		return nil
	case p.items != nil: // a condition cannot use Fn::EachMemberEquals, and a template rule cannot use Fn::Join
		isEmpty := awscdk.Fn_ConditionEquals(awscdk.Fn_Join(new(""), p.items), "")
		return a.condition("Has"+name, awscdk.Fn_ConditionNot(isEmpty))
	default:
		return a.condition("Has"+name, p.isGiven)
	}
}

// condition returns the stack's condition of some name, and adds it the first time.
func (a *auditor) condition(name string, holds expression) awscdk.CfnCondition {
	if existing := a.stack.Node().TryFindChild(&name); existing != nil {
		return existing.(awscdk.CfnCondition)
	}
	return awscdk.NewCfnCondition(a.stack, &name, &awscdk.CfnConditionProps{Expression: holds})
}

// commaAndItems is a list parameter's items, each after a comma, for adding to another list's text.
func (a *auditor) commaAndItems(name string) string {
	return either(a.given(name), ","+*awscdk.Fn_Join(new(","), a.parameters[name].items), "")
}

// onlyIf has some resources made only under a condition. With a nil one they are always made.
func onlyIf(condition awscdk.CfnCondition, resources ...constructs.IConstruct) {
	if condition == nil {
		return
	}
	for _, resource := range resources {
		resourceOf(resource).CfnOptions().SetCondition(condition)
	}
}

// either is one of two strings, as a condition holds or not.
func either(condition awscdk.CfnCondition, then, otherwise string) string {
	return *awscdk.Fn_ConditionIf(condition.LogicalId(), then, otherwise).ToString()
}

// splitAtCommas turns a string that has tokens in it into a list token.
func splitAtCommas(text string) []string { return listToken(awscdk.Fn_Split(new(","), &text, nil)) }

// listToken is CDK's placeholder for a whole list, which is a list of one string.
func listToken(list *[]*string) []string { return []string{*(*list)[0]} }
