package budget_test

import (
	"errors"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/functions"
)

func scope(b *budget.Budget) *hcl.EvalContext {
	text := cty.StringVal
	host := func(name string) cty.Value {
		return cty.ObjectVal(map[string]cty.Value{"name": text(name), "up": cty.True})
	}
	return &hcl.EvalContext{Functions: functions.Scope{Budget: b}.Functions(), Variables: map[string]cty.Value{
		"hosts": cty.TupleVal([]cty.Value{host("a"), host("b")}), "key": text("name"),
		"secret":  text("s").Mark(functions.Sensitive),
		"unknown": cty.DynamicVal,
		"later":   cty.UnknownVal(cty.List(cty.String)),
	}}
}

// FuzzMetering requires that an expression within the limits means just what it means to HCL alone.
func FuzzMetering(f *testing.F) {
	for _, seed := range []string{
		`{ key = 1, (key) = 2, "x${key}" = 3, null = 4, 5 = 6 }`, `{ hosts.name = 1 }`,
		`hosts[*].name`, `hosts.*.name[0]`, `hosts[*][key]`, `later[*]`, `null[*]`, `hosts[0][key]`, `hosts["1"].nope`,
		`(hosts)[2]`,
		`[for i, h in hosts : [i, h.name] if h.up]`, `{ for h in hosts : h.up => h.name... }`,
		`[for key in hosts : [key, key.name]]`,
		`[for x in unknown : x]`, `[for x in toset(["b", "a"]) : x if secret != x]`, `[for x in 1 : x]`,
		`"%{for h in hosts}${h.name}%{if h.up}!%{else}?%{endif}%{endfor}"`, `"${hosts}"`, `"a${unknown}"`,
		`"${secret}x"`,
		`true ? ["a"] : []`, `unknown ? 1 : 2`, `false ? nope : "a"`, `true ? { a = 1 } : [1]`, `true || nope`,
		`-"1" + 2 * 3 % 4`, `!unknown`,
		`join(",", ["a", secret])`, `join(",", [1, 2])`, `join(",", ["a", null])`, `join(",", sensitive(["a"]))`,
		`join(",", ["a", unknown])`,
		`tolist([1, "a"])`, `tolist(["a", secret])`, `toset(["a", secret, "a"])`, `toset([2, 1])`,
		`tomap({ a = 1, b = "c" })`,
		`setproduct(["a"], [1, 2])`, `setproduct(toset(["a"]), [])`, `setproduct(unknown, [1])`, `setunion(["a"], [1])`,
		`alltrue(["yes"])`,
		`max([1, 2]...)`, `format("%s%s", "a", ["b"]...)`, `format(["%d", 1]...)`, `concat(null...)`,
		`merge(unknown...)`, `indent(1)`,
		`format("%5.2f %[1]v %% %z", 1)`, `formatlist("%d", ["1", 2])`, `indent(-1, "a")`, `indent(null, "a")`,
		`tonumber("1e3")`,
		`try(hosts[9], "x")`, `try(nope)`, `can(hosts[0].name)`, `nope(1)`, `regex("(", "")`,
		`replace("ab", "/(a)/", "$1$1")`, `sum([])`,
	} {
		if _, diags := hclsyntax.ParseExpression([]byte(seed), "", hcl.InitialPos); diags.HasErrors() {
			f.Fatal(diags)
		}
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		expr, diags := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
		if diags.HasErrors() {
			return
		}
		b := budget.New(nil)
		got, gotDiags := b.Value(expr, scope(b))
		if b.Err() != nil {
			return
		}
		want, wantDiags := expr.Value(scope(budget.New(nil)))
		if !got.RawEquals(want) || firstOf(gotDiags) != firstOf(wantDiags) {
			t.Errorf("%s\n got %#v, %v\nwant %#v, %v", source, got, gotDiags, want, wantDiags)
		}
	})
}

func firstOf(diags hcl.Diagnostics) string {
	if len(diags) == 0 {
		return ""
	}
	return diags[0].Subject.String() + diags[0].Summary
}

func parse(t *testing.T, source string) hcl.Expression {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return expr
}

func TestAStopEndsOnlyALongEvaluation(t *testing.T) {
	stop := make(chan struct{})
	close(stop)
	b := budget.New(stop)
	if _, diags := b.Value(parse(t, `[for i in range(1000) : i + 1]`), scope(b)); diags.HasErrors() {
		t.Errorf("a run that is stopping cannot tidy up: %v", diags)
	}
	_, diags := b.Value(parse(t, `try([for i in range(1000) : length(range(1000))], 0)`), scope(b))
	if !budget.Failed(diags) || !errors.Is(b.Err(), budget.ErrInterrupted) {
		t.Errorf("got %v, %v", diags, b.Err())
	}
}

func TestResultsAddUpUntilTheBudgetIsRenewedOrGrown(t *testing.T) {
	large := parse(t, `indent(20000000, "\n")`) // about a fifth of the limit, and twice that by the estimate
	fitting := func(b *budget.Budget, between func()) (n int) {
		for ; n < 8; n++ {
			if _, diags := b.Value(large, scope(b)); diags.HasErrors() {
				break
			}
			between()
		}
		return n
	}
	plain := budget.New(nil)
	renewed := budget.New(nil)
	grown := budget.New(nil)
	grown.Allow(500)
	got := [3]int{fitting(plain, func() {}), fitting(renewed, renewed.Renew), fitting(grown, func() {})}
	if got != [3]int{4, 8, 8} {
		t.Errorf("got %v", got)
	}
}
