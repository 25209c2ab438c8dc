// Package place judges the hosts and paths that a record reaches for.
package place

import (
	"net/netip"
	"path"
	"strings"
)

// IsLoopback reports whether a host, in lower case, is this machine.
func IsLoopback(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}

// InTmp reports whether a path, once cleaned, is /tmp or below it.
func InTmp(name string) bool {
	cleaned := path.Clean(strings.ReplaceAll(name, `\`, "/"))
	return strings.HasPrefix(name, "/") && (cleaned == "/tmp" || strings.HasPrefix(cleaned, "/tmp/"))
}
