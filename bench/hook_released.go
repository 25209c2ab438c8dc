package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
)

var released = flag.String("released", "", "the `binary` of the last release, for the rows that compare with it")

// benchHookAgainstRelease times the commands that each version's `protect` writes for Claude Code, through
// the shell and against that version's own server.
func benchHookAgainstRelease(b *bench) {
	const before, after = "installed hook, a call that needs no fact", "installed hook, the event after a call"
	if *released == "" {
		b.skip(before, "needs -released")
		return
	}
	callwardHook() // protect looks for it.
	ours, theirs := b.protected(callward()), b.protected(must(filepath.Abs(*released)))
	medians := b.interleave(100, ours("PreToolUse"), theirs("PreToolUse"), ours("PostToolUse"))
	b.compare(before, seconds, medians[0], "the last release", medians[1], atMost(1))
	b.compare(after, seconds, medians[2], "the hook before it", medians[0], target{})
}

// protected returns the hook's call for each event, on a machine that the program has protected.
func (b *bench) protected(program string) func(event string) func() {
	n := b.serveProgram(program)
	protect := n.command("protect", "claude-code", "--yes")
	protect.Env = append(protect.Env, "CLAUDE_CONFIG_DIR=", "CALLWARD_TOKEN="+n.adminToken)
	b.check(protect.Run())
	var settings struct {
		Hooks map[string][]struct {
			Hooks []struct {
				Command string `json:"command"`
			} `json:"hooks"`
		} `json:"hooks"`
	}
	b.check(json.Unmarshal(must(os.ReadFile(filepath.Join(n.home, ".claude", "settings.json"))), &settings))
	return func(event string) func() {
		input := fmt.Sprintf(`{"session_id": "r", "cwd": %q, "hook_event_name": %q, "tool_name": "Bash", "tool_input": {"command": "git status && go test ./... | tail -5"}}`, n.home, event)
		return func() {
			cmd := exec.Command("/bin/sh", "-c", settings.Hooks[event][0].Hooks[0].Command)
			cmd.Env, cmd.Stdin = n.command().Env, strings.NewReader(input)
			answer := must(cmd.Output())
			b.expect(len(answer) == 0, "%s: %s", event, answer)
		}
	}
}
