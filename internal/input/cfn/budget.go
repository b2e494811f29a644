package cfn

import (
	"fmt"

	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
)

// A few functions can ask for any amount of work: a Join can repeat a long text between thousands of items, and each
// nested stack can double what it is passed. So every value that is worked out, and every template each time that a
// stack uses it, is paid for from one budget. That grows with the files, so a large app is not refused for its size.
const (
	baseBudget    = 64 << 20
	budgetPerByte = 32
	// nodeCost is about what a node takes in memory, apart from its text.
	nodeCost = 64
	// entryCost is the same for a resource, an edge or a need, with all that is kept about it until the report.
	entryCost = 1024
	// permissionCost is the same for one action on one resource by one principal, which is how policies are compared.
	permissionCost = 128
	// referenceCost is for a step that makes no value: listing a dependency, or matching a name with a resource.
	referenceCost = 16
)

// ErrTooLarge is the error for templates that run out of budget.
var ErrTooLarge = fmt.Errorf("the new and the deployed templates expand to more than the limit, which is %d MiB plus "+
	"%d times their size: look for functions, policies or nested stacks that multiply", baseBudget>>20, budgetPerByte)

// budget is the bytes that an app has left. Once it is spent, every value is absent and no stack is entered, so the
// comparison ends soon, and its result is thrown away.
type budget struct{ left int }

func newBudget(deployments []*Deployment) *budget {
	b := &budget{left: baseBudget}
	counted := map[*Template]bool{}
	var add func(*Stack)
	add = func(s *Stack) {
		if s == nil || counted[s.Template] {
			return
		}
		counted[s.Template] = true
		b.left += budgetPerByte * s.Template.length
		for _, nested := range s.Nested {
			add(nested)
		}
	}
	for _, d := range deployments {
		add(d.Old)
		add(d.New)
	}
	return b
}

func (b *budget) isSpent() bool { return b.left < 0 }

// spend takes some bytes, and reports whether they were there.
func (b *budget) spend(bytes int) bool {
	if bytes < 0 || bytes > b.left { // a product of lengths can overflow
		b.left = -1
	} else {
		b.left -= bytes
	}
	return !b.isSpent()
}

// pay takes a value's size and returns the value, which is absent if there was not enough.
func (b *budget) pay(n node) node {
	if b.isSpent() || !b.spend(n.size()) {
		return node{}
	}
	return n
}

// payForState charges for a policy once for each of its holders, since each is judged by itself.
func (b *budget) payForState(s *plan.State) {
	for _, e := range s.Edges {
		b.spend(entryCost + len(e.Holder) + len(e.Grant))
		b.payForPolicy(e.Text)
	}
	if s.Policy != nil {
		b.payForPolicy(s.Policy.Text)
	}
}

func (b *budget) payForPolicy(text string) {
	if b.spend(len(text)) {
		permissions, _ := policy.Read(text).Size()
		b.spend(permissionCost * permissions)
	}
}

// size counts a part that the value holds twice as two, since writing the value out does.
func (n node) size() int {
	total := nodeCost + len(n.value)
	for _, item := range n.items {
		total += item.size()
	}
	for key, field := range n.fields {
		total += len(key) + field.size()
	}
	return total
}
