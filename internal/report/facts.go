package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/report/doc"
)

// facts is what a reviewer decides on, in the order in which they ask.
func (r review) facts() doc.Facts {
	facts := doc.Facts{
		fact("Found", doc.Lines(r.Facts)...),
		fact("Lost hosts", doc.Lines(hostList(r.Lost))...),
		fact("Left on them", effectLines(r.Stranded)...),
	}
	if !r.HasChanges() {
		return facts
	}
	facts = append(facts,
		fact("Warnings", orElse(effectLines(r.summary.Warnings), "None.")...),
		fact("Expected outage", r.outage()...),
		fact("Restarts", orElse(r.restarts(), "None planned.")...),
		fact("Also brings in", r.approved()...),
	)
	changes := fact("Changes", doc.Words(r.totals()))
	if r.Direction == engine.Rollback {
		return append(facts, fact("Left behind", orElse(effectLines(r.LeftBehind), "Nothing.")...), changes)
	}
	reversible := "None."
	if r.Run != "" {
		reversible = "None in the rest of the run."
	}
	return append(facts,
		fact("Point of no return", orElse(r.pointsOfNoReturn(), reversible)...),
		fact("Asks for approval", orElse(r.questions(), "Nowhere, once this plan is accepted.")...),
		fact("To undo it", r.undoing()),
		fact("Rollback leaves", orElse(effectLines(r.LeftBehind), r.nothingLeft())...),
		changes,
	)
}

// undoing sums up the rollback of a new run.
func (r review) undoing() doc.Line {
	t := tally(r.Rollback)
	if t.Changes+t.PossibleChanges == 0 {
		return nil
	}
	line := doc.Code("migrate rollback").Words(" takes the steps back in reverse order")
	if t.Disruptions+t.PossibleDisruptions > 0 {
		line = line.Words(", with " + upTo(t.Disruptions, t.PossibleDisruptions, "disruption"))
	}
	return line.Words(".")
}

// inputs is what the plan was made from.
func (r review) inputs() doc.Facts {
	var variables []doc.Line
	for _, variable := range r.Variables {
		variables = append(variables, assignment(variable))
	}
	return doc.Facts{fact("Hosts", r.hosts()...), fact("Variables", variables...), fact("Digest", doc.Code(r.Digest))}
}

func orElse(lines []doc.Line, none string) []doc.Line {
	if len(lines) == 0 {
		return doc.Lines(none)
	}
	return lines
}

func (r review) nothingLeft() string {
	if len(r.summary.Irreversible) > 0 {
		return "What it cannot go back beyond, once past the point of no return."
	}
	return "No change of this plan."
}

func (r review) hosts() []doc.Line {
	if len(r.Hosts) > 2*few {
		return doc.Lines(doc.Count(len(r.Hosts), "host") + ", listed with their addresses below.")
	}
	var lines []doc.Line
	for _, host := range r.Hosts {
		lines = append(lines, doc.Words(host.Name+" (").Code(host.Address).Words(")"))
	}
	return lines
}

func (r review) totals() string {
	s := r.summary
	text := upTo(s.Changes, s.PossibleChanges, "change")
	if len(s.ChangedHosts) > 0 {
		text += ", on " + doc.Count(len(s.ChangedHosts), "host")
	}
	if s.Disruptions+s.PossibleDisruptions > 0 {
		text += ", with " + upTo(s.Disruptions, s.PossibleDisruptions, "disruption")
	}
	return text + "."
}

func upTo(certain, possible int, noun string) string {
	switch {
	case possible == 0:
		return doc.Count(certain, noun)
	case certain == 0:
		return "up to " + doc.Count(possible, noun)
	}
	return fmt.Sprintf("%s and up to %d more", doc.Count(certain, noun), possible)
}

// directories are those of a name such as pod:/etc/kubernetes/manifests/etcd.yaml.
var directories = regexp.MustCompile(`:/[^\s/]\S*/`)

func (r review) restarts() (lines []doc.Line) {
	for _, restart := range r.summary.Restarts {
		what := doc.Code(restart.Block)
		summary := restart.Summary
		if summary != "" && !strings.Contains(summary, ": ") && !strings.Contains(summary, "\n") {
			what = doc.Words(directories.ReplaceAllString(summary, ":"))
		}
		with := prefixed(", and with it ", strings.Join(restart.AlsoDisrupts, ", "))
		lines = append(lines, r.inPhase(restart.Phase).Add(what).Words(prefixed(" on ", turns(restart.Order))+with))
	}
	return lines
}

func (r review) approved() (lines []doc.Line) {
	for _, change := range r.Approved {
		lines = append(lines, doc.Code(change.Name).Words(": "+change.Summary))
	}
	return lines
}

// bystanders names the services that are interrupted only because they depend on one that restarts.
func (r review) bystanders() string {
	var names []string
	for _, restart := range r.summary.Restarts {
		names = append(names, restart.AlsoDisrupts...)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}

// inPhase starts a line about a phase, if phases have numbers.
func (r review) inPhase(n int) doc.Line {
	if !r.numbered() {
		return nil
	}
	return doc.Words(fmt.Sprintf("Phase %d: ", n))
}

func (r review) outage() []doc.Line {
	lines := doc.Lines(prefixed("The author says: ", r.Outage))
	for _, exposure := range distinct(r.summary.Restarts, r.exposure) {
		lines = append(lines, doc.Words(exposure))
	}
	if names := r.bystanders(); names != "" {
		lines = append(lines, doc.Words("The restarts also interrupt "+names+"."))
	}
	if len(r.summary.Restarts) == 0 {
		lines = append(lines, doc.Words("No step is marked as interrupting a service."))
	}
	if slices.ContainsFunc(r.Items, func(i plan.Item) bool {
		return i.Outlook == plan.MayChange && !i.Temporary && !i.Disrupts
	}) {
		lines = append(lines, doc.Words("Steps that may change are settled during the run, and could disrupt more."))
	}
	for _, watch := range r.summary.Watches {
		line := place(engine.Place{Block: watch.Block, Host: hostList(watch.Hosts)})
		if watch.Description != "" {
			line = line.Words(" (" + strings.TrimSpace(watch.Description) + ")")
		}
		line = line.Words(" is probed throughout. ")
		switch {
		case r.Direction == engine.Rollback:
			line = line.Words("No gap stops a rollback.")
		case watch.MaxGap == 0:
			line = line.Words("No gap stops the run.")
		default:
			line = line.Words("A gap of more than " + watch.MaxGap.String() + " stops the run.")
		}
		lines = append(lines, line)
	}
	if len(r.summary.Watches) == 0 {
		lines = append(lines, doc.Words("No watch measures it."))
	}
	return lines
}

func (r review) exposure(restart Restart) string {
	if r.brief && restart.AtOnce == 1 && len(restart.Gates) > 0 { // the phases name the gates
		return "It disrupts one host at a time, behind gates."
	}
	return restart.exposure()
}

func (r Restart) exposure() string {
	how := "behind " + gates(r.Gates)
	if len(r.Gates) == 0 {
		how = "with no gate"
	}
	if r.AtOnce == 0 {
		return r.Block + " disrupts a service on no particular host, " + how + "."
	}
	return fmt.Sprintf("It disrupts %d of %s at once, %s.", r.AtOnce, doc.Count(r.Of, "host"), how)
}

func (r review) questions() (lines []doc.Line) {
	for _, stop := range r.summary.Questions {
		reason := ", which is done by hand"
		if stop.irreversible {
			reason = ", which is irreversible"
		}
		line := r.inPhase(stop.Phase).Words("before ").Code(stop.Block).Words(reason)
		if stop.checkpoint {
			question, more, _ := strings.Cut(strings.TrimSpace(stop.Text), "\n")
			if more != "" {
				question += " …"
			}
			line = r.inPhase(stop.Phase).Words("at checkpoint " + stop.Name + prefixed(": ", question))
		}
		lines = append(lines, line)
	}
	return lines
}

func (r review) pointsOfNoReturn() (lines []doc.Line) {
	for _, stop := range r.summary.Irreversible {
		line := r.inPhase(stop.Phase).Code(stop.Block).Words(" is irreversible. Once it has run, ")
		switch noReturn := r.summary.Phases[stop.Phase-1].Checkpoint; {
		case stop.checkpoint:
			line = r.inPhase(stop.Phase).Words("checkpoint " + stop.Name +
				" is irreversible. Once the run is beyond it, a rollback goes back no further.")
		case noReturn == "":
			line = line.Words("the run cannot be rolled back.")
		default:
			line = line.Words("a rollback goes back no further than checkpoint " + noReturn + ".")
		}
		lines = append(lines, line)
	}
	return lines
}

// flow draws the phases, and what stands between them.
func (r review) flow() (flow doc.Flow) {
	for i, p := range r.summary.Phases {
		stage := doc.Stage{Title: r.title(i), Detail: "no changes"}
		if p.Changes+p.PossibleChanges > 0 {
			stage.Detail = upTo(p.Changes, p.PossibleChanges, "change")
		}
		if p.Disruptions+p.PossibleDisruptions > 0 {
			stage.Detail += ", " + upTo(p.Disruptions, p.PossibleDisruptions, "disruption")
			stage.Look = doc.Risky
		}
		if slices.ContainsFunc(r.summary.Irreversible, func(s Stop) bool { return s.Phase == i+1 && !s.checkpoint }) {
			stage.Detail += ", irreversible"
			stage.Look = doc.Final
		}
		flow = append(flow, stage)
		if c := r.phases[i].checkpoint; c != nil && c.Asks {
			flow = append(flow, doc.Stage{Title: "Asks for approval at " + c.Name, Look: doc.Question})
		}
		if c := r.phases[i].checkpoint; c != nil && c.Irreversible {
			flow = append(flow, doc.Stage{Title: "Point of no return", Look: doc.Final})
		}
	}
	return flow
}
