// Package style holds the code to the rules of writing that no linter checks.
package style

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// mentions reports whether a name appears in any of some nodes.
func mentions(name string, nodes []ast.Expr) bool {
	found := false
	for _, node := range nodes {
		ast.Inspect(node, func(n ast.Node) bool {
			ident, isIdent := n.(*ast.Ident)
			found = found || isIdent && ident.Name == name
			return !found
		})
	}
	return found
}

// declaresWhatIsTested reports whether a header's statement is a declaration of something that its tests use.
func declaresWhatIsTested(statement ast.Stmt, tests []ast.Expr) bool {
	assignment, isAssignment := statement.(*ast.AssignStmt)
	if !isAssignment || assignment.Tok != token.DEFINE {
		return false
	}
	return slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		return mentions(target.(*ast.Ident).Name, tests)
	})
}

// header returns the statement in the header of an if or a switch, and the expressions that it tests.
func header(node ast.Node) (ast.Stmt, []ast.Expr) {
	switch n := node.(type) {
	case *ast.IfStmt:
		return n.Init, []ast.Expr{n.Cond}
	case *ast.SwitchStmt:
		var tests []ast.Expr
		if n.Tag != nil {
			tests = append(tests, n.Tag)
		}
		for _, clause := range n.Body.List {
			tests = append(tests, clause.(*ast.CaseClause).List...)
		}
		return n.Init, tests
	default:
		return nil, nil
	}
}

// hiddenSteps lists the places in a file where a header does work of its own. Source is nil to read the file.
func hiddenSteps(t *testing.T, path string, source any) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var places []string
	ast.Inspect(file, func(node ast.Node) bool {
		statement, tests := header(node)
		if statement != nil && !declaresWhatIsTested(statement, tests) {
			places = append(places, files.Position(statement.Pos()).String())
		}
		return true
	})
	return places
}

func TestAHeaderOnlyDeclaresWhatItTests(t *testing.T) {
	files := 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && (entry.Name() == ".cache" || entry.Name() == ".git") {
			return filepath.SkipDir
		}
		if strings.HasSuffix(path, ".go") {
			files++
			for _, place := range hiddenSteps(t, path, nil) {
				t.Errorf("%s: give this step a statement of its own", place)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func TestHiddenStepsAreFound(t *testing.T) {
	for statement, want := range map[string]int{
		"if err := save(); err != nil {}":      0,
		"switch n := count(); { case n > 1: }": 0,
		"if save(); done {}":                   1,
		"if total = count(); total > 1 {}":     1,
		"if n := count(); done {}":             1,
		"switch total++; { case done: }":       1,
	} {
		if got := hiddenSteps(t, "f.go", "package p; func f() { "+statement+" }"); len(got) != want {
			t.Errorf("%s: found %v, want %d", statement, got, want)
		}
	}
}
