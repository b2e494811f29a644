//go:build truth

package truth

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
)

// scene is one holder, the code that grants it things, and one change to that code. Its names all end with its id, so
// that many scenes share a plan without touching each other.
//
// Its code is written with placeholders: @ is the id, KIND the holder's kind, HOLDER a reference to the holder's name,
// and POLICY1 to POLICY4 the ARNs of policies that no stack manages.
type scene struct {
	id, kind, change string
	random           *rand.Rand
	// module is the address of the module that holds the scene, or empty in the root.
	module, moduleArguments string
	// isOwn means that the stack manages the holder, and reference is how its code names it.
	isOwn     bool
	reference string

	// The holder's own arguments, and the other blocks.
	holderBefore, holderAfter string
	before, after             string
	// nameAfter is the argument that names the holder in the second apply, and labelAfter its label there. Either is
	// empty if it stays. With mayStop, the second apply may be refused the holder's name.
	nameAfter, labelAfter string
	mayStop               bool
	// outside are the calls that another stack makes between the two applies.
	outside []func(*account)
	// replace and depose list the resources to plan with -replace, and those to give a deposed object.
	replace, depose []string
}

func (s *scene) name() string { return "h" + s.id }

func (s *scene) policy(n int) string { return fmt.Sprintf("%sx%d_%s", policyPrefix, n, s.id) }

func (s *scene) maybe() bool { return s.random.IntN(2) == 0 }

func pick[T any](s *scene, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *scene) both(code string) { s.from(code, code) }

func (s *scene) from(before, after string) {
	s.before, s.after = s.before+before+"\n", s.after+after+"\n"
}

func (s *scene) byAnother(call func(*account)) { s.outside = append(s.outside, call) }

func newScene(seed uint64, index int, c change) *scene {
	s := &scene{id: fmt.Sprintf("s%dn%d", seed, index), change: c.name, random: rand.New(rand.NewPCG(seed, uint64(index)))}
	s.kind, s.isOwn, s.reference = "role", true, `"h@"`
	if !c.needsOwnRole {
		s.kind, s.isOwn = pick(s, "role", "role", "user", "group"), s.random.IntN(4) > 0
	}
	if s.isOwn {
		s.reference = pick(s, "aws_iam_KIND.h@.name", "aws_iam_KIND.h@.id", "local.h@")
	}
	if !c.needsRoot && s.maybe() {
		form := pick(s, [2]string{"", ""}, [2]string{"[0]", "count = 1"}, [2]string{`["a.b"]`, `for_each = toset(["a.b"])`})
		s.module, s.moduleArguments = "module."+s.id+form[0]+".", form[1]
	}
	c.write(s)
	s.addBystanders()
	return s
}

// addBystanders gives the holder things that the change is not about, and that it may take all the same.
func (s *scene) addBystanders() {
	own := s.both
	if s.holderAfter == absent {
		own = func(code string) { s.from(code, "") }
	}
	if s.kind == "group" { // a group makes no calls, so only a member can lose anything
		s.byAnother(func(a *account) { a.join("peer"+s.id, s.name()) })
	}
	if s.maybe() {
		own(attachment("bystander", "POLICY4", ""))
	}
	if s.random.IntN(3) == 0 {
		own(inline("bystander", "bystander", document("logs:PutLogEvents")))
	}
	if s.random.IntN(3) == 0 {
		s.byAnother(func(a *account) { a.attach(s.kind, s.name(), s.policy(3)) })
	}
	if s.random.IntN(4) == 0 {
		s.byAnother(func(a *account) { a.put(s.kind, s.name(), "theirs", "kms:Decrypt") })
	}
	if s.kind != "group" && s.holderAfter != absent && s.random.IntN(4) == 0 {
		s.holderAfter += "\ntags = { edited = \"yes\" }"
	}
}

// code is the scene's configuration for the first apply, or for the second.
func (s *scene) code(isAfter bool) string {
	arguments, code := s.holderBefore, s.before
	name, label := `name = "h@"`, "h"
	if isAfter {
		arguments, code = s.holderAfter, s.after
		name, label = cmp.Or(s.nameAfter, name), cmp.Or(s.labelAfter, label)
	}
	if s.kind == "role" && !strings.Contains(arguments, "assume_role_policy") {
		arguments += "\nassume_role_policy = " + trust("ec2")
	}
	if s.isOwn && arguments != absent {
		code += block("aws_iam_KIND", label, name, arguments)
		code += "locals {\nh@ = aws_iam_KIND.h@." + pickOnce(s.id, "name", "id") + "\n}\n"
	}
	// The references follow the holder to its new label. A moved block's does not, since it names no attribute.
	code = strings.ReplaceAll(code, "HOLDER", s.reference)
	return s.fill(strings.ReplaceAll(code, "aws_iam_KIND.h@.", "aws_iam_KIND."+label+"@."))
}

// absent stands for the arguments of a holder that the code does not have.
const absent = "assume_role_policy absent"

// pickOnce chooses by a scene's id, so that both applies choose alike.
func pickOnce(id string, choices ...string) string { return choices[int(id[len(id)-1])%len(choices)] }

func (s *scene) fill(code string) string {
	code = strings.ReplaceAll(code, "HOLDER", s.reference)
	return strings.NewReplacer("@", s.id, "KIND", s.kind, "POLICY1", quote(s.policy(1)), "POLICY2", quote(s.policy(2)),
		"POLICY3", quote(s.policy(3)), "POLICY4", quote(s.policy(4))).Replace(code)
}

func quote(text string) string { return `"` + text + `"` }

func block(resourceType, label string, lines ...string) string {
	return fmt.Sprintf("resource %q \"%s@\" {\n%s\n}\n", resourceType, label, strings.Join(lines, "\n"))
}

func attachment(label, arn, more string) string {
	return block("aws_iam_KIND_policy_attachment", label, "KIND = HOLDER", "policy_arn = "+arn, more)
}

func inline(label, name, text string) string {
	return block("aws_iam_KIND_policy", label, "KIND = HOLDER", "name = "+quote(name), "policy = "+text)
}

const createFirst = "lifecycle {\ncreate_before_destroy = true\n}"

func document(actions ...string) string {
	return `jsonencode({Version="2012-10-17",Statement=[{Effect="Allow",Resource="*",Action=["` +
		strings.Join(actions, `","`) + `"]}]})`
}

func trust(services ...string) string {
	return `jsonencode({Version="2012-10-17",Statement=[{Effect="Allow",Action="sts:AssumeRole",Principal={Service=["` +
		strings.Join(services, `.amazonaws.com","`) + `.amazonaws.com"]}}]})`
}

// edit gives two lists of actions. The second is narrower, wider, reordered, or both narrower and wider.
func (s *scene) edit() (before, after []string) {
	return []string{"s3:GetObject", "s3:PutObject"}, pick(s,
		[]string{"s3:GetObject"}, []string{"s3:PutObject", "s3:DeleteObject"},
		[]string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject"}, []string{"s3:PutObject", "s3:GetObject"})
}
