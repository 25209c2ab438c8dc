package main

import (
	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/rego"

	"github.com/callward-dev/callward/firewall"
	"github.com/callward-dev/callward/policy"
	"github.com/callward-dev/callward/scan"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

func init() { suites["decide"] = benchDecide }

// benchDecide times the pure decision function. Both sides get calls that are already parsed.
func benchDecide(b *bench) {
	usual := workload{rules: 1000, skills: 100}
	took := b.alternate(
		decideSide(b, usual, ""), opaSide(b, usual), decideSide(b, usual, paymentSchema),
		decideSide(b, workload{rules: 100, skills: 100}, ""), decideSide(b, workload{rules: 10_000, skills: 10_000}, ""),
		decideSide(b, workload{rules: 10_000, skills: 10_000, called: 100}, ""),
	)
	b.compare("one decision, 1,000 rules", seconds, took[0], "OPA's prepared query", took[1], atMost(0.1))
	b.compare("the same, and a schema check", seconds, took[2], "OPA, with no schema", took[1], target{})
	b.compare("10,000 rules and skills, 100 of their tools in use", seconds, took[5], "100 of each", took[3], atMost(1.5))
	b.compare("10,000 rules and skills, about 1,000 in use", seconds, took[4], "100 of each", took[3], atMost(1.5))
}

func decideSide(b *bench, w workload, schema string) func() float64 {
	change := firewall.Change{Policies: map[string]*policy.Policy{wire.DefaultPolicy: must(policy.Load(w.policy()))}}
	for _, record := range w.records(schema) {
		report := must(scan.Scan(record, skill.Evidence{}))
		change.Skills = append(change.Skills, &report.Skill)
	}
	snapshot, caller, calls := must(new(firewall.Snapshot).With(change)), &firewall.Caller{}, w.calls()
	parsed := make([]*firewall.Call, len(calls))
	for i, call := range calls {
		parsed[i] = must(firewall.Parse(call.Call))
	}
	return checkedSide(b, calls, func(i int) wire.Verdict { return firewall.Decide(snapshot, caller, parsed[i]).Verdict })
}

func opaSide(b *bench, w workload) func() float64 {
	query := must(rego.New(rego.Query("data.firewall.verdict"), rego.Module("firewall.rego", w.rego())).PrepareForEval(b.ctx))
	calls, exchanges := w.calls(), w.load("", "").exchanges
	inputs := make([]ast.Value, len(calls))
	for i, e := range exchanges {
		inputs[i] = must(ast.ParseTerm(e.body)).Value
	}
	return checkedSide(b, calls, func(i int) wire.Verdict {
		results, err := query.Eval(b.ctx, rego.EvalParsedInput(inputs[i]))
		if err != nil || len(results) == 0 {
			return ""
		}
		verdict, _ := results[0].Expressions[0].Value.(string)
		return wire.Verdict(verdict)
	})
}

func checkedSide(b *bench, calls []workloadCall, decide func(i int) wire.Verdict) func() float64 {
	return func() float64 {
		wrong := 0
		took := perCall(func(i int) {
			if i %= len(calls); decide(i) != calls[i].verdict {
				wrong++
			}
		})
		b.expect(wrong == 0, "%d verdicts", wrong)
		return took
	}
}
