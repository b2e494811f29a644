package imports

import (
	"go/ast"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const policyPackage = "holdfast/internal/core/policy"

// What it takes to evaluate a policy, by the names that package policy declares. A field or a method has its type
// first.
var (
	// deciding tells an Allow from a Deny, reads a statement's exceptions, or says whether it is about a call. No
	// evaluator can do without these, and little else needs them.
	deciding = []string{
		"Statement.Effect", "Statement.IsDeny", "Statement.NotAction", "Statement.NotResource", "Statement.NotPrincipal",
		"Document.About", "Condition.Tests", "Implies",
	}
	// Matching is used for mutes and names too, so it counts only in a file that also reads a statement's patterns.
	matching = []string{"Match", "MatchFold", "Includes"}
	patterns = []string{"Statement.Action", "Statement.Resource", "Statement.Principal", "Statement.Condition"}
)

// exceptions has the files that may use some of those names, since they decide no request.
var exceptions = map[string]struct{ names, reason string }{
	"internal/core/detect/revoked.go": {"Document.About", "quotes the statements that a mend should put back"},
	"internal/core/hazard/mend.go":    {"Statement.IsDeny", "never advises dropping a Deny, whatever access says of it"},
	"internal/core/explain/show.go": {
		"Statement.IsDeny Statement.NotAction Statement.NotPrincipal Condition.Tests",
		"prints a trust or resource policy's statements as they stand",
	},
	"internal/input/cfn/custom.go": {
		"Statement.Effect Match MatchFold",
		"guesses from a handler's Allow statements which calls it makes, which are then put to access",
	},
}

// evaluating lists the names by which a file may evaluate a policy. To set a field is not to read it.
func evaluating(file *ast.File, info *types.Info) []string {
	used, isSet := map[string]bool{}, map[ast.Expr]bool{}
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.AssignStmt:
			for _, target := range n.Lhs {
				isSet[target] = true
			}
		case *ast.SelectorExpr:
			if !isSet[n] {
				used[memberName(info.Selections[n])] = true
			}
		case *ast.Ident:
			if f, isFunc := info.Uses[n].(*types.Func); isFunc && isOfPolicy(f) && f.Signature().Recv() == nil {
				used[f.Name()] = true
			}
		}
		return true
	})
	suspect := deciding
	if slices.ContainsFunc(patterns, func(name string) bool { return used[name] }) {
		suspect = slices.Concat(deciding, matching)
	}
	return slices.DeleteFunc(slices.Clone(suspect), func(name string) bool { return !used[name] })
}

func isOfPolicy(o types.Object) bool { return o.Pkg() != nil && o.Pkg().Path() == policyPackage }

// memberName spells a field or a method of one of package policy's types, however it is embedded. It is empty for any
// other.
func memberName(s *types.Selection) string {
	if s == nil || !isOfPolicy(s.Obj()) {
		return ""
	}
	member := s.Obj()
	for _, name := range []string{"Statement", "Document", "Condition"} {
		own, _, _ := types.LookupFieldOrMethod(member.Pkg().Scope().Lookup(name).Type(), true, member.Pkg(), member.Name())
		if own == member {
			return name + "." + member.Name()
		}
	}
	return ""
}

// evaluators finds those names in each file of some packages, tests aside. The overlay adds files, and may be nil.
func evaluators(t *testing.T, overlay map[string][]byte, folders ...string) map[string][]string {
	t.Helper()
	mode := packages.NeedName | packages.NeedSyntax | packages.NeedTypes | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Mode: mode, Dir: root(t), Overlay: overlay}, folders...)
	if err != nil || packages.PrintErrors(loaded) > 0 {
		t.Fatalf("the packages did not load: %v", err)
	}
	found := map[string][]string{}
	for _, p := range loaded {
		for _, file := range p.Syntax {
			path, _ := filepath.Rel(root(t), p.Fset.Position(file.Pos()).Filename)
			if names := evaluating(file, p.TypesInfo); len(names) > 0 {
				found[filepath.ToSlash(path)] = names
			}
		}
	}
	return found
}

func root(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Package policy says what changed in one text, and test/emulator stands in for AWS, so neither is held to this.
func TestOnlyAccessEvaluatesAPolicy(t *testing.T) {
	folders := []string{"./cmd/...", "./functions/...", "./internal/...", "./tools/..."}
	if !testing.Short() { // CDK is slow to compile
		folders = append(folders, "./infra/...")
	}
	found := evaluators(t, nil, folders...)
	for _, path := range slices.Sorted(maps.Keys(found)) {
		if within(path, "internal/core/access", "internal/core/policy") {
			continue
		}
		for _, name := range found[path] {
			if !slices.Contains(strings.Fields(exceptions[path].names), name) {
				t.Errorf("%s uses policy.%s: ask package access, or say here why it decides no request", path, name)
			}
		}
	}
	for path, e := range exceptions {
		for name := range strings.FieldsSeq(e.names) {
			if !slices.Contains(found[path], name) {
				t.Errorf("%s no longer uses policy.%s: drop the exception, which was that it %s", path, name, e.reason)
			}
		}
	}
}

func TestAnEvaluatorIsFound(t *testing.T) {
	overlay := map[string][]byte{}
	want := map[string]string{}
	for name, c := range map[string]struct{ code, want string }{
		"effect":   {`func a(s policy.Statement) bool { return s.Effect == "Allow" }`, "Statement.Effect"},
		"embedded": {`func b(s struct{ *policy.Statement }) bool { return s.IsDeny() }`, "Statement.IsDeny"},
		"about":    {`var c = (*policy.Document).About`, "Document.About"},
		"pattern":  {`func d(s policy.Statement) bool { return policy.MatchFold(s.Action[0], "s3:GetObject") }`, "MatchFold"},
		"name":     {`var e = policy.MatchFold("role/*", "role/a")`, ""},
		"literal":  {`var f = policy.Statement{Effect: "Allow"}`, ""},
		"set":      {`func h(s *policy.Statement) { s.Effect = "Deny" }`, ""},
		"diff":     {`func g(d policy.Difference) string { return d.Effect }`, ""},
	} {
		path := "internal/core/settings/" + name + "_scratch.go"
		overlay[filepath.Join(root(t), path)] = []byte("package settings\nimport \"" + policyPackage + "\"\n" + c.code)
		want[path] = c.want
	}
	found := evaluators(t, overlay, "./internal/core/settings")
	for path, names := range want {
		if got := strings.Join(found[path], " "); got != names {
			t.Errorf("%s: found %q, want %q", path, got, names)
		}
	}
}
