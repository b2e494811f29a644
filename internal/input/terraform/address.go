package terraform

import "strings"

// address is a resource's address in its parts: module.a["x"].module.b.aws_iam_role.this[0].
type address struct {
	modules []moduleStep
	// resource is TYPE.NAME, after data. for a data source. key is what its brackets hold.
	resource, key string
}

// moduleStep is one call of a module. Its key has its brackets, and is empty without count or for_each.
type moduleStep struct{ name, key string }

func parseAddress(text string) address {
	var a address
	words := splitDots(text)
	for len(words) > 2 && words[0] == "module" {
		name, key := cutKey(words[1])
		a.modules, words = append(a.modules, moduleStep{name, key}), words[2:]
	}
	last := len(words) - 1
	words[last], a.key = cutKey(words[last])
	a.resource = strings.Join(words, ".")
	return a
}

// splitDots splits at the dots that are not inside a key's quotes.
func splitDots(text string) []string {
	var words []string
	start, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			quoted = !quoted
		case text[i] == '.' && !quoted:
			words, start = append(words, text[start:i]), i+1
		}
	}
	return append(words, text[start:])
}

func cutKey(word string) (name, key string) {
	if i := strings.IndexByte(word, '['); i >= 0 {
		return word[:i], word[i:]
	}
	return word, ""
}

// prefix spells the modules, and gives the keys of only the first few.
func (a address) prefix(keyed int) string {
	var text strings.Builder
	for i, m := range a.modules {
		text.WriteString("module." + m.name)
		if i < keyed {
			text.WriteString(m.key)
		}
		text.WriteString(".")
	}
	return text.String()
}

// block is the address without the resource's own key.
func (a address) block() string { return a.prefix(len(a.modules)) + a.resource }

// sharedDepth is how many modules, from the root, two addresses have in common in the configuration.
func sharedDepth(a, b address) int {
	depth := 0
	for depth < min(len(a.modules), len(b.modules)) && a.modules[depth].name == b.modules[depth].name {
		depth++
	}
	return depth
}
