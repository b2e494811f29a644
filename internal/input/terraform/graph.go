package terraform

import (
	"slices"

	"holdfast/internal/core/plan"
	"holdfast/internal/input/awsprovider"
)

// graph finds what instances depend on. The state and the configuration name a dependency without any key. Within a
// module that has several instances, it means the resource in the same one.
type graph struct {
	// blocks lists the blocks under each address that has the keys of only its first few modules, or of none.
	blocks map[string][]string
	// made lists each block's instances that are created or replaced.
	made map[string][]*instance
	// madeOfType lists the same by type, and all of them under no type.
	madeOfType map[string][]*awsprovider.Change
	// readsLater means that some data source which looks at AWS is read only during the apply.
	readsLater bool
	// code and dependencies remember the answers for a resource's code, and for a block.
	code         map[*resourceCode][]string
	dependencies map[dependent][]string
	targets      map[targetsKey][]*awsprovider.Change
}

// dependent is the instances of a block whose dependencies come from the same sources.
type dependent struct {
	block            string
	writes, hasState bool
}

type targetsKey struct {
	dependent
	argument, targetType string
}

func newGraph(instances []*instance) *graph {
	g := &graph{
		blocks: map[string][]string{}, made: map[string][]*instance{}, code: map[*resourceCode][]string{},
		dependencies: map[dependent][]string{}, targets: map[targetsKey][]*awsprovider.Change{},
		madeOfType: map[string][]*awsprovider.Change{},
	}
	seen := map[string]bool{}
	for _, in := range instances {
		if in.Action.Writes() && in.Action != plan.Update {
			g.made[in.block] = append(g.made[in.block], in)
			g.madeOfType[in.Type] = append(g.madeOfType[in.Type], &in.Change)
			g.madeOfType[""] = append(g.madeOfType[""], &in.Change)
		}
		isReadLater := slices.Contains(in.entry.Change.Actions, "read") && in.entry.Type != documentType
		g.readsLater = g.readsLater || isReadLater
		if seen[in.block] {
			continue
		}
		seen[in.block] = true
		a := parseAddress(in.block)
		for keyed := range len(a.modules) + 1 {
			name := a.prefix(keyed) + a.resource
			if listed := g.blocks[name]; len(listed) == 0 || listed[len(listed)-1] != in.block {
				g.blocks[name] = append(listed, in.block)
			}
		}
	}
	return g
}

func (in *instance) dependent() dependent {
	return dependent{in.block, in.Action.Writes(), in.stateDependencies != nil}
}

// dependenciesOf lists the blocks that an instance depends on. The state has those of an object that exists, locals
// included. The configuration adds those of what is written.
func (g *graph) dependenciesOf(in *instance) []string {
	key := in.dependent()
	if _, isKnown := g.dependencies[key]; !isKnown {
		addresses := in.stateDependencies
		if key.writes || in.entry.Mode == dataMode {
			addresses = slices.Concat(addresses, g.inCode(in))
		}
		g.dependencies[key] = g.blocksOf(in, addresses)
	}
	return g.dependencies[key]
}

func (g *graph) inCode(in *instance) []string {
	if _, isKnown := g.code[in.code]; isKnown || in.code == nil {
		return g.code[in.code]
	}
	var t trace
	for _, code := range in.code.Expressions {
		t.follow(in.module, code, nil)
	}
	// A resource waits for the count, the for_each and the depends_on of each module around it too.
	m, meta := in.module, in.code.arguments
	for m != nil {
		t.follow(m, meta.ForEach, nil)
		t.follow(m, meta.Count, nil)
		t.dependsOn(m, meta.DependsOn)
		if m.call != nil {
			meta = m.call.arguments
		}
		m = m.parent
	}
	g.code[in.code] = t.found
	return t.found
}

// blocksOf finds the blocks that some addresses in the configuration mean to an instance.
func (g *graph) blocksOf(in *instance, addresses []string) []string {
	own := parseAddress(in.block)
	var blocks []string
	for _, text := range addresses {
		target := parseAddress(text)
		shared := sharedDepth(own, target)
		copy(target.modules, own.modules[:shared])
		blocks = append(blocks, g.blocks[target.prefix(shared)+target.resource]...)
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

// targetsOf gives the function that lists what an argument of an instance may refer to.
func (g *graph) targetsOf(in *instance) func(argument, targetType string) []*awsprovider.Change {
	return func(argument, targetType string) []*awsprovider.Change {
		key := targetsKey{in.dependent(), argument, targetType}
		if _, isKnown := g.targets[key]; !isKnown {
			g.targets[key] = g.findTargets(in, argument, targetType)
		}
		return g.targets[key]
	}
}

// findTargets traces an argument. Where the trace is lost in a local, any dependency can be the target.
func (g *graph) findTargets(in *instance, argument, targetType string) []*awsprovider.Change {
	t := trace{isLost: in.code == nil}
	if in.code != nil {
		t.follow(in.module, in.code.Expressions[argument], in.code.ForEach)
	}
	blocks := g.blocksOf(in, t.found)
	if t.isLost {
		blocks = g.dependenciesOf(in)
	}
	var targets []*awsprovider.Change
	for _, block := range blocks {
		for _, target := range g.made[block] {
			if target.Type == targetType || targetType == "" {
				targets = append(targets, &target.Change)
			}
		}
	}
	// What a new resource's policy is put on may be named in a local, and no state shows where that leads. If it is not
	// known, it is something that the plan makes, unless a data source is still to be read.
	isNewPolicy := in.Action == plan.Create && awsprovider.WritesOnResource(in.Type)
	isTraceable := in.code != nil || targetType != "" // with no code, every computed attribute would seem to be a name
	if len(targets) == 0 && t.isLost && isNewPolicy && isTraceable && !g.readsLater {
		return g.madeOfType[targetType]
	}
	return targets
}
