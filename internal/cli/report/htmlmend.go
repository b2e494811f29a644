package report

import (
	"cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/notice"
)

// mend is a card's section of commands, in which each step names the holders that it is for. When a holder is picked,
// the page hides the steps of the others.
type mend struct {
	Title string
	Steps []mendStep
	// Count words the number of commands, if there are several. A long block scrolls, and does not show its length.
	Count string
}

// mendStep is one step of a mend. A block of commands has Commands, and any other step has Of.
type mendStep struct {
	finding.Step
	Of       holderNames
	Commands []mendCommand
}

// mendCommand is one command of a block, with the line feed that parts it from the next.
type mendCommand struct {
	Text string
	Of   holderNames
}

// stepOwners records whose losses each step mends. Losses can share a step, as two roles that one aws-auth dropped do.
type stepOwners struct {
	names map[finding.Step]holderNames
	// commands has each command once, in the order of the losses. A notice joins them into blocks in that order.
	commands finding.Steps
}

func (o *stepOwners) add(steps finding.Steps, names holderNames) {
	if o.names == nil {
		o.names = map[finding.Step]holderNames{}
	}
	for _, step := range steps {
		earlier, isRepeat := o.names[step]
		o.names[step] = append(earlier, names...)
		if step.Kind == finding.CommandStep && !isRepeat {
			o.commands = append(o.commands, step)
		}
	}
}

// label gives each step of a notice's commands its holders. It uses up o.commands.
func (o *stepOwners) label(section notice.Section) mend {
	m := mend{Title: section.Title}
	if len(o.commands) > 1 {
		m.Count = finding.Count(len(o.commands), "command")
	}
	for _, step := range section.Steps {
		if step.Kind == finding.CommandStep {
			m.Steps = append(m.Steps, mendStep{Step: step, Commands: o.takeCommands(step.Text)})
		} else {
			m.Steps = append(m.Steps, mendStep{Step: step, Of: o.names[step]})
		}
	}
	// One warning's text can stand before the commands of several holders. Each copy goes with the command after it.
	for i := 1; i < len(m.Steps); i++ {
		warning, commands := &m.Steps[i-1], m.Steps[i].Commands
		if warning.Kind == finding.WarningStep && len(commands) > 0 {
			warning.Of = commands[0].Of
		}
	}
	return m
}

// takeCommands parts a block into the commands that it was joined from. A command can span lines, so the block is cut
// by the commands' lengths.
func (o *stepOwners) takeCommands(block string) []mendCommand {
	var commands []mendCommand
	for block != "" && len(o.commands) > 0 {
		next := o.commands[0]
		end := min(len(block), len(next.Text)+len("\n"))
		commands = append(commands, mendCommand{block[:end], o.names[next]})
		block, o.commands = block[end:], o.commands[1:]
	}
	return commands
}

func findingMend(n *notice.Notice) mend {
	var owners stepOwners
	for _, l := range n.Losses {
		owners.add(l.MendAsSteps(), namesOfLoss(l))
	}
	return owners.label(n.Command)
}

// changeMend allows for a mend that covers all the rows of one call on one grant, and is on only one of them. For
// example, one command puts back a bucket's policy for every principal that it dropped.
func changeMend(c *change) mend {
	sharers := map[changedGrant]holderNames{}
	for _, row := range c.Lost {
		if len(mendOfRow(row)) == 0 {
			key := changedGrantOf(row)
			sharers[key] = append(sharers[key], namesOfRow(row)...)
		}
	}
	var owners stepOwners
	for _, row := range c.Lost {
		names := namesOfRow(row)
		// In a cluster a mend is for its own subject alone, and a user or a group has none.
		isInCluster := fact.Grant(row.Of).Type() == fact.ClusterAccess
		if !isInCluster {
			names = append(names, sharers[changedGrantOf(row)]...)
		}
		owners.add(mendOfRow(row), names)
	}
	return owners.label(c.Command)
}

// changedGrant is one call on one grant of one holder.
type changedGrant struct {
	eventID string
	grant   fact.Grant
	holder  fact.Holder
}

func changedGrantOf(row finding.Access) changedGrant {
	return changedGrant{row.EventID, row.Grant, cmp.Or(row.Of, row.Holder)}
}

func mendOfRow(row finding.Access) finding.Steps {
	return finding.Loss{Command: row.Command, Steps: row.Steps}.MendAsSteps()
}

func namesOfRow(row finding.Access) holderNames {
	return append(holderNames{string(row.Holder)}, rowOf(row).Of...)
}
