package scan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/callward-dev/callward/scan/internal/place"
	"github.com/callward-dev/callward/skill"
)

// HostCovered reports whether a network scope covers a host. "*.example.org" covers subdomains only,
// "*" covers all, and a loopback host needs no scope.
func HostCovered(scopes []string, host string) bool {
	host = bareHost(host)
	return place.IsLoopback(host) || slices.ContainsFunc(scopes, func(scope string) bool {
		scope = bareHost(scope)
		return scope == "*" || scope == host || strings.HasPrefix(scope, "*.") && strings.HasSuffix(host, scope[1:])
	})
}

// bareHost drops the scheme, port and path that people write around a host.
func bareHost(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.String()
	}
	if bare := place.Host(host); bare != "" {
		return bare
	}
	return host
}

func (s *scanner) checkScopes() {
	scopes := &s.record.Scopes
	s.grant("scopes.capabilities", scopes.Capabilities...)
	if len(scopes.Secrets) > 0 {
		s.grant("scopes.secrets", skill.CapSecrets)
	}
	if slices.ContainsFunc(scopes.Network, func(host string) bool { return !place.IsLoopback(bareHost(host)) }) {
		s.grant("scopes.network", skill.CapNetwork)
	}
	for i, scope := range scopes.Filesystem {
		if scope.Mode != skill.AccessRead && !place.InTmp(scope.Path) {
			s.report(skill.FSWriteUnsafe, scope.Path, fmt.Sprintf("scopes.filesystem[%d]", i))
		}
	}
	for i, scope := range scopes.Data {
		if scope = skill.Fold(scope); scope == "pii" || scope == "financial" || scope == "customer" {
			s.report(skill.DataScope, scope, fmt.Sprintf("scopes.data[%d]", i))
		}
	}
}
