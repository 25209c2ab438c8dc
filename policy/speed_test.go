package policy_test

import (
	"fmt"
	"testing"

	"github.com/callward-dev/callward/policy"
	"github.com/callward-dev/callward/wire"
)

func manyRules(count int, glob func(i int) string) wire.Policy {
	var doc wire.Policy
	for i := range count {
		doc.Rules = append(doc.Rules, wire.Rule{ToolNameGlob: glob(i), When: fmt.Sprintf("args.amount > %d", 500+i), Verdict: wire.Deny})
	}
	return doc
}

func mixedGlob(i int) string {
	if i%10 < 7 {
		return fmt.Sprintf("server%d.tool", i)
	}
	return fmt.Sprintf("server%d.*", i)
}

func BenchmarkDecide(b *testing.B) {
	for name, doc := range map[string]wire.Policy{
		"100":           manyRules(100, mixedGlob),
		"10000":         manyRules(10_000, mixedGlob),
		"20000-leading": manyRules(20_000, func(i int) string { return fmt.Sprintf("*r%d.t*", i) }),
	} {
		b.Run(name, func(b *testing.B) {
			p, _ := policy.Compile(doc)
			in := input(b, "server57.tool", `{"amount": 90000}`)
			for b.Loop() {
				if p.Decide(in, "billing").Verdict != wire.Deny {
					b.Fatal("wrong verdict")
				}
			}
		})
	}
}

func BenchmarkCompile(b *testing.B) {
	doc := manyRules(policy.MaxRules, mixedGlob)
	for b.Loop() {
		if _, err := policy.Compile(doc); err != nil {
			b.Fatal(err)
		}
	}
}
