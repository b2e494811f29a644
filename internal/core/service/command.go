package service

// Mend is what a command has to put back on one resource. Its values are from a log, so a command must keep each in a
// word of its own, which package advice then quotes.
type Mend struct {
	// Alias is set where the policy or the statement is that of a function's alias.
	Name, Alias, ARN string
	// Policy is for PutPolicy, and is the whole text.
	Policy string
	// Permission is for AddStatement. It has at least one action and one principal.
	Permission Permission
	// Role is for SetRole, as is the TaskDefinition through which an ECS service had it.
	Role, TaskDefinition string
}

// Command is one call of the AWS CLI. Package advice adds the resource's region.
type Command struct {
	// Words follow aws. Each option among them takes a value.
	Words []string
	// Switch is an option that takes none. It may be empty.
	Switch string
	// Lookup is a call that prints what only AWS can give: the value of LookupOption or, if that is empty, whole
	// options. It may be nil.
	Lookup       []string
	LookupOption string
	// Warning says what else the command does. One that has a warning is left to a person.
	Warning string
}

func aws(words ...string) Command { return Command{Words: words} }

// with adds words to a command.
func (c Command) with(words ...string) Command {
	c.Words = append(c.Words, words...)
	return c
}
