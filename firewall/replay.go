package firewall

import "github.com/callward-dev/callward/wire"

// RulesResult returns what the fifth step alone says, and the rule behind it, if there is one.
func (d *Decision) RulesResult() (verdict wire.Verdict, rule string) {
	return d.steps[stepRules].verdict, d.steps[stepRules].rule
}
