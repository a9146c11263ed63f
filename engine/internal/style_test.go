package internal_test

import (
	"go/ast"
	"go/token"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// These hold for the whole repository.

func TestNoAssignmentHidesInAHeader(t *testing.T) {
	eachSource(t, "../..", true, func(_ string, set *token.FileSet, file *ast.File) {
		for node := range ast.Preorder(file) {
			var init ast.Stmt
			switch node := node.(type) {
			case *ast.IfStmt:
				init = node.Init
			case *ast.SwitchStmt:
				init = node.Init
			}
			if init != nil && !onlyDeclaresOrSetsErr(init) {
				t.Errorf("%s: give this statement a line of its own", set.Position(init.Pos()))
			}
		}
	})
}

func onlyDeclaresOrSetsErr(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	if !ok {
		return false
	}
	return assignment.Tok == token.DEFINE || !slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		name, ok := target.(*ast.Ident)
		return !ok || (name.Name != "err" && name.Name != "_")
	})
}

// A tag cannot be broken, and text of several lines keeps the lines that its reader needs.
func TestNoLineNeedsAWideScreen(t *testing.T) {
	const widest, tabWidth = 120, 4
	eachSource(t, "../..", true, func(name string, set *token.FileSet, file *ast.File) {
		exempt := map[int]bool{}
		for node := range ast.Preorder(file) {
			first := set.Position(node.Pos()).Line
			last := set.Position(node.End()).Line
			if field, ok := node.(*ast.Field); ok && field.Tag != nil {
				exempt[last] = true
			}
			if _, ok := node.(*ast.BasicLit); ok && last > first {
				for line := first; line <= last; line++ {
					exempt[line] = true
				}
			}
		}
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(text), "\n") {
			width := utf8.RuneCountInString(line) + (tabWidth-1)*strings.Count(line, "\t")
			if width > widest && !exempt[i+1] {
				t.Errorf("%s:%d: %d columns", name, i+1, width)
			}
		}
	})
}
