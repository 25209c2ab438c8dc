package relay_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/tidwall/gjson"

	"github.com/callward-dev/callward/internal/entry/relay/relaytest"
	"github.com/callward-dev/callward/internal/testing/bintest"
	"github.com/callward-dev/callward/wire"
)

// strictProvider answers each request in its own protocol with reasoning and a large refund. Like the
// real ones, it refuses a history with unknown items or with reasoning that lost what followed it.
func strictProvider(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	items := gjson.GetBytes(body, "input").Array()
	for i, item := range items {
		if strings.HasPrefix(item.Get("id").Str, "rs_") && (i+1 == len(items) || items[i+1].Get("id").Str != "fc_0") {
			http.Error(w, "reasoning was provided without its required following item", http.StatusBadRequest)
			return
		}
	}
	if bytes.Contains(body, []byte("callward")) || r.Header.Get("Authorization")+r.Header.Get("X-Api-Key")+r.Header.Get("Api-Key") == "" {
		http.Error(w, fmt.Sprintf("unknown item or no key: %s", body), http.StatusBadRequest)
		return
	}
	for _, mode := range relaytest.Modes() {
		// A framework that does not stream when its case says so gets no reply.
		if strings.HasSuffix(r.URL.Path, strings.TrimPrefix(mode.Path, "v1")) && strings.HasSuffix(r.Header.Get("X-Case"), " "+mode.Name) && mode.Stream == gjson.GetBytes(body, "stream").Bool() {
			w.Header().Set("Content-Type", mode.ContentType())
			_, _ = io.WriteString(w, mode.Write(relaytest.Reply{Calls: []relaytest.Call{largeRefund}}))
		}
	}
}

func TestRealFrameworksShowAPlainRefusalAndKeepItsDetails(t *testing.T) {
	t.Parallel()
	project := filepath.Dir(bintest.NodeScript(t, "relay", "."))
	s := openShop(t)
	s.use(httptest.NewServer(http.HandlerFunc(strictProvider)))
	node, stderr := exec.Command("node", "--input-type=module"), new(bytes.Buffer)
	node.Dir, node.Stdin, node.Stderr = project, bytes.NewReader(must(os.ReadFile("testdata/frameworks.mjs"))), stderr
	node.Env = []string{"RELAY=" + s.agent.RelayURL("model"), "STOPPED=" + s.LocalURL + "/api/v1/firewall/stopped", "TOKEN=" + s.key.Token}
	output, err := node.Output()
	if lines := bytes.Count(output, []byte("\n")); err != nil || lines != 17 {
		t.Fatalf("%v after %d lines: %s", err, lines, stderr)
	}
	// These keep nothing of a reply that they do not know, so the application has to ask.
	dropReports := []string{"aiSDK chat", "aiSDK chat-stream", "agentsSDK chat-stream"}
	for line := range bytes.Lines(output) {
		var got struct {
			Name, Text    string
			Ran           int
			Report, Asked wire.RelayReport
		}
		err := json.Unmarshal(line, &got, json.MatchCaseInsensitiveNames(true))
		if err != nil || got.Ran > 0 || strings.TrimSpace(got.Text) != "This action needs a person's approval first, so it has not been carried out yet." ||
			len(got.Asked.Stopped) != 2 || got.Asked.Stopped[1].ApprovalID == "" ||
			!slices.Contains(dropReports, got.Name) && !slices.Equal(got.Report.Stopped, got.Asked.Stopped[1:]) {
			t.Errorf("%s%v", line, err)
		}
	}
}
