package e2e

import (
	"strings"
	"testing"
)

func TestAServersLogHasNoSignInLink(t *testing.T) {
	server, _ := start(t)
	link := server.Run("open")
	server.Stop()
	if log := server.Log(); strings.Contains(log, "code=") || !strings.Contains(log, "callward open") {
		t.Errorf("the log is:\n%s", log)
	}
	if !strings.Contains(link, "/signin?code=") {
		t.Errorf("open printed %q", link)
	}
}
