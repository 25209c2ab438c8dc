package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// workload is one set of rules and calls, which Callward and OPA both get. Each rule is a tool name
// (70% exact, 30% a prefix) and one condition on an argument. One call in ten is denied.
type workload struct {
	rules, skills int
	// called, if set, is how many of the tools the calls use.
	called int
	// floating begins every glob with *, so that no prefix narrows the search.
	floating bool
}

const workloadCalls = 1024

func (w workload) isPrefix(rule int) bool { return rule%10 >= 7 }

// tool returns the tool that a rule is about. The tools are spread over the skills.
func (w workload) tool(rule int) string {
	return fmt.Sprintf("service%d.action%d_run", rule%w.skills, rule)
}

func (w workload) policy() []byte {
	var document wire.Policy
	for i := range w.rules {
		pattern := w.tool(i)
		if w.isPrefix(i) {
			pattern = strings.TrimSuffix(pattern, "run") + "*"
		}
		if w.floating {
			_, tool, _ := strings.Cut(pattern, ".")
			pattern = "*." + tool
		}
		document.Rules = append(document.Rules, wire.Rule{
			Name: fmt.Sprint("rule-", i), ToolNameGlob: pattern, When: fmt.Sprintf("args.amount > %d", 500+i), Verdict: wire.Deny,
		})
	}
	return must(json.Marshal(document))
}

// rego has the same rules in the forms that OPA's index can use.
func (w workload) rego() string {
	var text strings.Builder
	text.WriteString("package firewall\ndefault verdict := \"allow\"\n")
	for i := range w.rules {
		match := fmt.Sprintf("input.tool == %q", w.tool(i))
		if w.isPrefix(i) {
			match = fmt.Sprintf("startswith(input.tool, %q)", strings.TrimSuffix(w.tool(i), "run"))
		}
		fmt.Fprintf(&text, "verdict := \"deny\" if { %s; input.arguments.amount > %d }\n", match, 500+i)
	}
	return text.String()
}

const paymentSchema = `{"type":"object","required":["amount","currency"],"properties":{"amount":{"type":"integer","minimum":0},` +
	`"currency":{"enum":["EUR","USD"]},"customer":{"type":"string"},"note":{"type":"string"},"tags":{"type":"array","items":{"type":"string"}}}}`

// records returns a server for each skill, whose tools each have a schema of their own if one is given.
func (w workload) records(schema string) []skill.Record {
	records := make([]skill.Record, w.skills)
	for s := range records {
		record := skill.Record{Name: fmt.Sprint("service", s), Kind: skill.KindMCPServer}
		var tools []string
		for rule := s; rule < max(w.rules, w.skills); rule += w.skills {
			name := fmt.Sprintf("action%d_run", rule)
			record.AllowedTools = append(record.AllowedTools, name)
			if schema != "" {
				tools = append(tools, fmt.Sprintf(`{"name":%q,"input_schema":{"title":%[1]q,%s}`, name, schema[1:]))
			}
		}
		record.Manifest = []byte(`{"tools":[` + strings.Join(tools, ",") + `]}`)
		records[s] = record
	}
	return records
}

type workloadCall struct {
	wire.Call
	verdict wire.Verdict
}

// calls returns calls of about 280 bytes, of tools and runs that are drawn at random.
func (w workload) calls() []workloadCall {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // a repeatable workload
	inUse := random.Perm(w.rules)[:cmp.Or(w.called, w.rules)]
	calls := make([]workloadCall, workloadCalls)
	for i := range calls {
		amount, verdict := random.IntN(500), wire.Allow
		if i%10 == 0 {
			amount, verdict = 100_000+amount, wire.Deny
		}
		arguments := fmt.Sprintf(`{"amount":%d,"currency":"EUR","customer":"customer-%08d","note":"Refund for a damaged parcel, as agreed with the customer on the phone this morning.","tags":["support","refund","parcel"]}`,
			amount, random.IntN(1e8))
		calls[i] = workloadCall{wire.Call{Tool: w.tool(inUse[random.IntN(len(inUse))]), Arguments: []byte(arguments), RunID: fmt.Sprint("run-", random.IntN(200))}, verdict}
	}
	return calls
}

// install gives a server the workload, with a schema for each tool, and returns the load of its calls.
func (w workload) install(n *node) load { return w.installWith(n, paymentSchema) }

func (w workload) installWith(n *node, schema string) load {
	for _, record := range w.records(schema) {
		must(n.admin.RegisterSkill(n.b.ctx, wire.Registration{Record: record, Mode: skill.ModeAllow}))
	}
	must(n.admin.PutPolicy(n.b.ctx, wire.DefaultPolicy, w.policy()))
	return w.load(n.URL, n.agentToken())
}

func (w workload) load(serverURL, token string) load {
	l := load{url: serverURL + "/api/v1/firewall/evaluate", header: bearer(token)}
	for _, call := range w.calls() {
		l.exchanges = append(l.exchanges, exchange{string(must(json.Marshal(call.Call))), fmt.Sprintf(`"verdict":%q`, call.verdict)})
	}
	return l
}
