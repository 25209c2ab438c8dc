package gate

import (
	"crypto/sha256"
	"sync/atomic"

	"github.com/callward-dev/callward/policy"
)

// policyCache has the policy that was compiled last. A policy is compiled to check it before it is
// stored, and calls would otherwise wait while it is compiled again.
type policyCache = atomic.Pointer[compiledPolicy]

type compiledPolicy struct {
	hash   [sha256.Size]byte
	policy *policy.Policy
}

// CompilePolicy compiles a policy's text.
func (g *Gate) CompilePolicy(text []byte) (*policy.Policy, error) {
	hash := sha256.Sum256(text)
	if last := g.policies.Load(); last != nil && last.hash == hash {
		return last.policy, nil
	}
	compiled, err := policy.Load(text)
	if err == nil {
		g.policies.Store(&compiledPolicy{hash, compiled})
	}
	return compiled, err
}
