package sim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// spec is what the oracle knows of a generated playbook.
type spec struct {
	blocks      []specBlock // the steps, checks and checkpoints, in order
	checkpoints []string
	// wanted has the content that the playbook leaves in each file, and initial what the hosts start with.
	wanted  map[string]string
	initial map[state.HostPath]string
	broken  bool // some settings keep their service from starting
	// oneWay says that a rollback may be refused.
	oneWay bool
}

type specBlock struct {
	name         string
	kind         string
	rolling      string // the name of the block that holds it, which is also that of its service
	batch        int
	temporary    bool
	irreversible bool
	asks         bool // it needs consent
}

func (b specBlock) isCheck() bool { return b.kind == "probe" }

// index returns that of the step or the checkpoint with an address, or -1.
func (s *spec) index(address string) int {
	_, name, _ := strings.Cut(address, ".")
	return slices.IndexFunc(s.blocks, func(b specBlock) bool { return b.name == name })
}

// generator writes a playbook, and gives the hosts the files that they start with.
type generator struct {
	*world
	spec    *spec
	text    strings.Builder
	count   int
	rolling string
	batch   int
	// migrated has what comes next start as done, as if by hand.
	migrated bool
}

func generate(w *world) *spec {
	g := generator{world: w, spec: &spec{wanted: map[string]string{}, initial: map[state.HostPath]string{}}}
	if w.oneIn(100) { // rare, because a secret's fingerprint is slow on purpose
		w.secret = "s3cret-" + strconv.Itoa(w.rng.IntN(1e6))
		g.text.WriteString("variable \"password\" { sensitive = true }\n")
	}
	parts := []func(){
		g.file, g.file, g.file, g.rollingBlock, g.rollingBlock, g.flag, g.record, g.temporary,
		g.check, g.check, g.checkpoint, g.checkpoint,
	}
	g.migrated = w.oneIn(4)
	pick(w, parts[:6])()
	for range w.rng.IntN(5) {
		g.migrated = g.migrated && w.oneIn(2)
		pick(w, parts)()
	}
	w.playbook = g.text.String()
	return g.spec
}

func (g *generator) name(prefix string) string {
	g.count++
	return prefix + strconv.Itoa(g.count)
}

func (g *generator) add(b specBlock, arguments ...string) {
	family := "step"
	if b.isCheck() {
		family = "check"
	}
	if g.rolling == "" && b.kind != "record" {
		arguments = append(arguments, "hosts = group.all")
	}
	b.rolling = g.rolling
	b.batch = g.batch
	g.spec.blocks = append(g.spec.blocks, b)
	fmt.Fprintf(&g.text, "%s %q %q {\n  %s\n}\n", family, b.kind, b.name, strings.Join(arguments, "\n  "))
}

func named(name string) string { return "name = " + strconv.Quote(name) }

const shortTimeout = `timeout = "2s"`

func (g *generator) file() {
	name := g.name("file")
	path := "/etc/" + name
	if earlier := sets.Filter(g.spec.files(), isPlainFile); len(earlier) > 0 && g.oneIn(8) {
		path = pick(g.world, earlier)
	}
	g.fileStep(name, path, "new "+name, g.oneIn(3))
}

func isPlainFile(path string) bool { return !strings.HasSuffix(path, ".conf") }

func (s *spec) files() []string { return slices.Sorted(maps.Keys(s.wanted)) }

func (g *generator) fileStep(name, path, content string, absent bool) {
	expression := strconv.Quote(content)
	if g.secret != "" {
		expression = strconv.Quote(content + " ${var.password}")
		content += " " + g.secret
	}
	g.add(specBlock{name: name, kind: "file"}, "path = "+strconv.Quote(path), "content = "+expression)
	_, shared := g.spec.wanted[path]
	g.spec.wanted[path] = content
	for _, h := range g.names {
		switch {
		case shared:
		case (g.migrated || g.oneIn(10)) && !isBroken(content):
			g.start(h, path, content)
		case !absent:
			g.start(h, path, "old")
		}
	}
}

func (g *generator) start(h, path, content string) {
	g.nodes[h].Put(path, content)
	g.spec.initial[state.HostPath{Host: h, Path: path}] = content
}

func isBroken(config string) bool { return strings.HasPrefix(config, "broken") }

func (g *generator) flag() {
	b := specBlock{name: g.name("flag"), kind: "flag", irreversible: g.oneIn(3)}
	b.asks = b.irreversible
	g.add(b, named(b.name), "irreversible = "+strconv.FormatBool(b.irreversible))
	g.spec.oneWay = g.spec.oneWay || b.irreversible
	for _, h := range g.names {
		if g.migrated {
			g.start(h, flagFile(b.name), flagSet)
		}
	}
}

func (g *generator) record() {
	name := g.name("record")
	g.add(specBlock{name: name, kind: "record"}, named(name), `via = "local"`)
}

func (g *generator) temporary() {
	name := g.name("drain")
	g.add(specBlock{name: name, kind: "drain", temporary: true}, named(name), "temporary = true")
}

func (g *generator) check() {
	name := g.name("probe")
	g.add(specBlock{name: name, kind: "probe"}, named(name), shortTimeout)
}

func (g *generator) checkpoint() {
	b := specBlock{name: g.name("point"), kind: "checkpoint", asks: g.oneIn(3)}
	fmt.Fprintf(&g.text, "checkpoint %q {\n", b.name)
	if b.asks {
		b.irreversible = g.oneIn(3)
		fmt.Fprintf(&g.text, "  confirm = \"Go on?\"\n  irreversible = %t\n", b.irreversible)
	}
	g.text.WriteString("}\n")
	g.spec.blocks = append(g.spec.blocks, b)
	g.spec.checkpoints = append(g.spec.checkpoints, b.name)
	g.spec.oneWay = g.spec.oneWay || b.irreversible
}

func (g *generator) rollingBlock() {
	service := g.name("app")
	g.rolling, g.batch = service, 1+g.rng.IntN(4)/3
	fmt.Fprintf(&g.text, "rolling %q {\nhosts = group.all\nbatch = %d\n", service, g.batch)
	fmt.Fprintf(&g.text, "gate \"healthy\" \"up\" {\n  %s\n  %s\n}\n", named(service), shortTimeout)
	if g.oneIn(2) {
		g.temporary()
	}
	edit, content := g.name("config"), "new"
	if g.oneIn(10) {
		content = "broken"
		g.spec.broken = true
	}
	g.fileStep(edit, configFile(service), content, false)
	for _, h := range g.names {
		g.nodes[h].Put(serviceFile(service), "0\n"+g.nodes[h].Content(configFile(service)))
	}
	g.add(specBlock{name: g.name("restart"), kind: "service"}, named(service), "restart_on = [step."+edit+"]")
	if g.oneIn(4) {
		g.check()
	}
	g.text.WriteString("}\n")
	g.rolling, g.batch = "", 0
}
