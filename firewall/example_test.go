package firewall_test

import (
	"fmt"
	"log"

	"github.com/callward-dev/callward/firewall"
	"github.com/callward-dev/callward/policy"
	"github.com/callward-dev/callward/scan"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

func Example() {
	report, err := scan.Scan(skill.Record{
		Name:         "billing",
		AllowedTools: []string{"refund"},
		Requires:     map[string][]string{"refund": {"payments"}},
	}, skill.Evidence{})
	if err != nil {
		log.Fatal(err)
	}
	rules, err := policy.Load([]byte(`rules: [{name: large-refunds, when: args.amount > 500, verdict: pending_approval}]`))
	if err != nil {
		log.Fatal(err)
	}
	snapshot, err := new(firewall.Snapshot).With(firewall.Change{
		Skills:   []*skill.Skill{&report.Skill},
		Policies: map[string]*policy.Policy{wire.DefaultPolicy: rules},
	})
	if err != nil {
		log.Fatal(err)
	}

	call, err := firewall.Parse(wire.Call{Tool: "refund", Arguments: []byte(`{"amount": 900}`)})
	if err != nil {
		log.Fatal(err)
	}
	for _, grant := range []string{"reports", "payments"} {
		decision := firewall.Decide(snapshot, &firewall.Caller{Grant: []string{grant}}, call)
		fmt.Printf("%s: %s\n", decision.Verdict, decision.Message())
	}
	// Output:
	// deny: refund needs the grant "payments"; this key has [reports].
	// pending_approval: The rule "large-refunds" of the policy holds refund.
}
