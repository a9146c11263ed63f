package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const enginePath = "github.com/migrate/migrate/engine/"

// The language and its helpers know nothing of runs, so every package may import them.
const language = "budget digest document functions hcltext inventory ansible needles playbook schema sets verbatim"

// mayImport lists what else each package under engine may import from there.
var mayImport = map[string]string{
	"kind":      "",
	"journal":   "",
	"sshconn":   "kind",
	"inventory": "sshconn",

	"state":     "kind journal",
	"plan":      "kind state",
	"secret":    "kind state plan",
	"problem":   "kind state secret",
	"task":      "kind state secret problem",
	"sched":     "kind state problem task",
	"approval":  "kind state plan task",
	"rehearsal": "state plan problem task",

	"platform": "kind problem sshconn",
	"events":   "kind state secret platform",
	"host":     "kind state sshconn",
	"handle":   "kind state secret events host",
	"store":    "kind state secret problem platform events host journal",
	"load":     "kind state secret problem task habits",

	"observer": "kind state plan problem task sched approval platform events host handle",
	"planner":  "kind state plan secret problem task sched approval platform host handle observer",
	"runner":   "kind state plan problem task sched platform host handle store observer planner",
	"console":  "kind state secret problem task host observer load",
}

// pure packages have no I/O, clock, chance or goroutine.
var pure = []string{"state", "task", "sched", "approval", "rehearsal"}

// eachSource parses the files under root, less the tests unless they are wanted.
func eachSource(t *testing.T, root string, tests bool, visit func(name string, set *token.FileSet, file *ast.File)) {
	t.Helper()
	seen := 0
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != root && strings.HasPrefix(entry.Name(), "."):
			return filepath.SkipDir
		case !strings.HasSuffix(name, ".go") || (!tests && strings.HasSuffix(name, "_test.go")):
			return nil
		}
		set := token.NewFileSet()
		file, err := parser.ParseFile(set, name, nil, parser.SkipObjectResolution)
		if err == nil {
			seen++
			visit(name, set, file)
		}
		return err
	})
	if err != nil || seen == 0 {
		t.Fatalf("read %d files under %s: %v", seen, root, err)
	}
}

func TestWhoMayImportWhom(t *testing.T) {
	eachSource(t, "..", false, func(name string, _ *token.FileSet, file *ast.File) {
		from := file.Name.Name
		if from == "engine" || from == "sim" { // which put the others together
			return
		}
		allowed := strings.Fields(language + " " + mayImport[from])
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if strings.HasPrefix(imported+"/", enginePath) && !slices.Contains(allowed, path.Base(imported)) {
				t.Errorf("%s: package %s may not import %s", name, from, imported)
			}
		}
	})
}

func TestKindsNeedOnlyTheirContract(t *testing.T) {
	eachSource(t, "../../steps", false, func(name string, _ *token.FileSet, file *ast.File) {
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if strings.HasPrefix(imported+"/", enginePath) && imported != enginePath+"kind" {
				t.Errorf("%s imports %s", name, imported)
			}
		}
	})
}

func TestTheCoreIsPure(t *testing.T) {
	impure := regexp.MustCompile(`^(os|io|net|rand|context|syscall)\.|^time\.(Now|Since|Until|After|Sleep|New)`)
	for _, dir := range pure {
		eachSource(t, dir, false, func(_ string, set *token.FileSet, file *ast.File) {
			for node := range ast.Preorder(file) {
				switch node := node.(type) {
				case *ast.GoStmt, *ast.ChanType, *ast.SelectStmt:
					t.Errorf("%s: a goroutine or a channel", set.Position(node.Pos()))
				case *ast.SelectorExpr:
					if from, ok := node.X.(*ast.Ident); ok && impure.MatchString(from.Name+"."+node.Sel.Name) {
						t.Errorf("%s: %s.%s", set.Position(node.Pos()), from.Name, node.Sel.Name)
					}
				}
			}
		})
	}
}

func TestTheFacadeIsSmall(t *testing.T) {
	if files, _ := filepath.Glob("../*.go"); len(files) == 0 || len(files) > 20 {
		t.Errorf("package engine has %d files", len(files))
	}
}
