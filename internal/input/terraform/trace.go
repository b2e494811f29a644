package terraform

import (
	"encoding/json"
	"slices"
	"strings"
)

// trace follows references to the resources behind them, through variables, outputs and for_each.
type trace struct {
	// found has the resources' addresses in the configuration.
	found []string
	// isLost means that some reference went into a local, which the configuration does not show.
	isLost bool
	seen   map[string]bool
}

// follow traces all that some code of a module refers to. Each is the for_each that the code's each stands for.
func (t *trace) follow(m *moduleScope, code, each json.RawMessage) {
	for _, reference := range referencesIn(decodeAny(code)) {
		if strings.HasPrefix(reference, "each.") {
			t.follow(m, each, nil)
		} else {
			t.reference(m, reference)
		}
	}
}

func (t *trace) reference(m *moduleScope, reference string) {
	words := splitDots(reference)
	for i := range words {
		words[i], _ = cutKey(words[i])
	}
	if t.seen == nil {
		t.seen = map[string]bool{}
	}
	if len(words) < 2 || t.seen[m.prefix+reference] {
		return
	}
	t.seen[m.prefix+reference] = true
	switch words[0] {
	case "local":
		t.isLost = true
	case "var":
		if m.parent != nil {
			t.follow(m.parent, m.call.Expressions[words[1]], m.call.ForEach)
		}
	case "module":
		t.output(m.children[words[1]], words[2:])
	case dataMode:
		t.found = append(t.found, m.prefix+strings.Join(words[:min(3, len(words))], "."))
	default:
		t.found = append(t.found, m.prefix+words[0]+"."+words[1])
	}
}

// output follows one output of a module or, if none is named, all of them.
func (t *trace) output(child *moduleScope, names []string) {
	if child == nil {
		return
	}
	for name, output := range child.code.Outputs {
		if len(names) == 0 || names[0] == name {
			t.follow(child, output.Expression, nil)
		}
	}
}

// dependsOn follows a list of depends_on, in which a module stands for all that is in it.
func (t *trace) dependsOn(m *moduleScope, addresses []string) {
	for _, address := range addresses {
		name, isModule := strings.CutPrefix(address, "module.")
		name, _ = cutKey(name)
		if child := m.children[name]; isModule && child != nil {
			t.found = append(t.found, child.allResources()...)
		} else {
			t.reference(m, address)
		}
	}
}

// referencesIn lists the references in an expression or in nested blocks. The configuration also lists each shorter
// form of a reference, and those are left out, since module.x would stand for all of its outputs.
func referencesIn(code any) []string {
	var all []string
	switch code := code.(type) {
	case []any:
		for _, block := range code {
			all = append(all, referencesIn(block)...)
		}
	case map[string]any:
		list, _ := code["references"].([]any)
		for _, item := range list {
			reference, _ := item.(string)
			isShorter := func(longer string) bool {
				return strings.HasPrefix(longer, reference+".") || strings.HasPrefix(longer, reference+"[")
			}
			if !slices.ContainsFunc(all[max(0, len(all)-1):], isShorter) {
				all = append(all, reference)
			}
		}
		for name, nested := range code {
			if name != "references" && name != "constant_value" {
				all = append(all, referencesIn(nested)...)
			}
		}
	}
	return all
}
