package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/report/doc"
)

// Plan writes a plan as a document to approve or reject. The same plan gives the same bytes.
func Plan(w io.Writer, format Format, detail Detail, planned *engine.Plan) error {
	value := PlanJSON(planned)
	r := review{Plan: planned, summary: value.Summary, phases: outline(planned.Items, planned.Direction)}
	document := r.document()
	if detail == Short && planned.HasChanges() {
		document = r.shortDocument(document.Body)
	}
	if format == Text && planned.HasChanges() {
		// On a terminal the summary has scrolled away by the time that apply asks.
		document.Body = append(document.Body, doc.Words("Plan "+planned.Digest+": "+r.totals()))
	}
	return write(w, format, document, value)
}

// review is a plan on its way to being a document.
type review struct {
	*engine.Plan
	summary PlanSummary
	phases  []phase
	brief   bool // for the short form
}

func (r review) document() doc.Document {
	d := doc.Document{Summary: append(r.opening(), slices.Concat(r.facts(), r.inputs()))}
	if r.HasChanges() {
		d.Body = slices.Concat([]doc.Block{r.flow(), r.legend()}, r.work())
	} else {
		d.Summary = append(d.Summary, doc.Words("No changes."))
		d.Body = []doc.Block{r.checked(), effects("Left behind", r.LeftBehind)}
	}
	if r.Run == "" {
		d.Body = append(d.Body, section("Outputs", nil, outputs(r.Outputs))...)
	}
	d.Body = slices.Concat(d.Body, r.addresses(), r.commands(), r.rollback())
	return d
}

func (r review) opening() []doc.Block {
	blocks := []doc.Block{doc.Heading{Level: 1, Text: r.heading()}}
	if r.Run == "" {
		blocks = append(blocks, doc.Words(unwrapped(r.Description)))
	}
	return blocks
}

func unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// section is nothing if its list is empty.
func section(title string, introduction doc.Line, list doc.List) []doc.Block {
	if len(list.Entries) == 0 {
		return nil
	}
	return []doc.Block{doc.Heading{Level: 2, Text: title}, introduction, list}
}

func (r review) heading() string {
	until := prefixed(", until checkpoint ", r.Checkpoint)
	switch {
	case r.Direction == engine.Rollback:
		return fmt.Sprintf("Rollback of run %s (%s) to %s", r.Run, r.Playbook, CheckpointOrStart(r.Checkpoint))
	case r.Run != "":
		return fmt.Sprintf("Rest of run %s (%s)%s", r.Run, r.Playbook, until)
	}
	return "Plan for " + r.Playbook + until
}

// numbered is false for the rest of a run, whose numbers would not be those that were reviewed.
func (r review) numbered() bool { return r.Run == "" && len(r.phases) > 1 }

func (r review) title(i int) string {
	title := r.phases[i].title(len(r.phases) == 1)
	if r.Direction == engine.Rollback {
		return "Undo: " + title
	}
	return r.inPhase(i+1).String() + title
}

func (p phase) title(only bool) string {
	switch {
	case p.checkpoint != nil:
		return cmp.Or(unwrapped(p.checkpoint.Description), "Up to checkpoint "+p.checkpoint.Name)
	case only:
		return "Steps"
	}
	return "After the last checkpoint"
}

func (r review) work() (blocks []doc.Block) {
	for i, p := range r.phases {
		entries := p.entries()
		if p.checkpoint != nil && r.Direction == engine.Forward {
			entries = append(entries, checkpointEntry(*p.checkpoint))
		}
		blocks = append(blocks, section(r.title(i), nil, doc.List{Entries: entries})...)
	}
	return blocks
}

// checked is what a plan with no changes has to show for itself.
func (r review) checked() doc.List {
	ran := filter(r.Items, func(item plan.Item) bool {
		return slices.Contains([]plan.Outlook{plan.Holds, plan.Fails, plan.Skipped}, item.Outlook)
	})
	return doc.List{Title: "Checks", Entries: phase{parts: parts(ran)}.entries()}
}

// addresses lists the hosts that are too many for the summary.
func (r review) addresses() []doc.Block {
	if len(r.Hosts) <= 2*few {
		return nil
	}
	entry := doc.Entry{Line: doc.Words("Names and addresses, in the inventory's order:")}
	for hosts := range slices.Chunk(r.Hosts, 4) {
		var names []string
		for _, host := range hosts {
			names = append(names, host.Name+" ("+host.Address+")")
		}
		entry.Verbatim = append(entry.Verbatim, strings.Join(names, "  "))
	}
	return section("Hosts", nil, doc.List{Entries: []doc.Entry{entry}})
}

func (r review) commands() []doc.Block {
	list := func(title, verb string, commands []plan.ReadOnlyCommand) []doc.Block {
		all := make([]engine.Effect, len(commands))
		for i, command := range commands {
			all[i] = engine.Effect{Place: command.Place, Summary: verb + ": " + strings.TrimSpace(command.Command)}
		}
		return section(title, doc.Words("They come from the playbook, and are trusted to be read-only."),
			effects("", all))
	}
	return append(list("Commands that ran for this plan", "ran", r.Commands),
		list("Commands that only the run may get to", "as written", r.LaterCommands)...)
}

func (r review) rollback() []doc.Block {
	var blocks []doc.Block
	phases := outline(r.Rollback, engine.Rollback)
	for _, p := range phases {
		list := doc.List{Title: "Undo the steps after the last checkpoint", Entries: p.entries()}
		if c := p.checkpoint; c != nil {
			same := func(forward phase) bool { return forward.checkpoint != nil && forward.checkpoint.Block == c.Block }
			list.Title = "Undo: " + p.title(false)
			if r.numbered() {
				list.Title = fmt.Sprintf("Undo phase %d (%s)", slices.IndexFunc(r.phases, same)+1, p.title(false))
			}
			if c.Irreversible {
				blocks = append(blocks, doc.Words("Once the run is beyond checkpoint "+c.Name+
					", a rollback stops here. What follows applies only before then."))
			}
		} else if len(r.phases) == 1 {
			list.Title = ""
		}
		if len(list.Entries) > 0 {
			blocks = append(blocks, list)
		}
	}
	if len(blocks) == 0 {
		return nil
	}
	return append([]doc.Block{
		doc.Heading{Level: 2, Text: "Rollback"},
		doc.Words("Once the run is done, ").Code("migrate rollback").
			Words(" would do this, in this order. It shows its own plan first."),
	}, blocks...)
}
