package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/callward-dev/callward/wire"
)

func init() {
	suites["hook"], suites["hook-peer"], suites["hook-released"] = benchHook, benchHookAgainstPeer, benchHookAgainstRelease
}

// benchHook times whole `hook run` processes beside Node.js doing nothing, which is the least that a
// hook written in JavaScript costs. The guardrails are on, as `protect` leaves them.
func benchHook(b *bench) {
	version, err := exec.Command("node", "--version").Output()
	if err != nil {
		b.skip("hook run", "needs Node.js")
		return
	}
	n := b.serve()
	workload{rules: 1000, skills: 100}.install(n)
	must(n.admin.UpdateSettings(b.ctx, wire.SettingsUpdate{Guardrails: new(true)}))
	skills := filepath.Join(n.home, ".claude", "skills")
	for i := range 100 {
		folder := filepath.Join(skills, fmt.Sprint("notes-", i))
		text := fmt.Sprintf("---\nname: notes-%d\ndescription: Takes notes.\n---\n%s", i, strings.Repeat("Keep each note short.\n", 400))
		b.check(os.MkdirAll(folder, 0o700))
		b.check(os.WriteFile(filepath.Join(folder, "SKILL.md"), []byte(text), 0o600))
	}
	for _, args := range [][]string{{"hook", "register"}, {"skill", "add", skills}} {
		cmd := n.command(args...)
		cmd.Env = append(cmd.Env, "CALLWARD_TOKEN="+n.adminToken)
		b.check(cmd.Run())
	}

	cases := []struct {
		measure, tool, arguments string
		denied                   bool
		runs                     int
		goal                     target
	}{
		{"hook run, an allowed command", "Bash", `{"command": "git status && go test ./... | tail -5"}`, false, 40, atMost(0.5)},
		{"hook run, a denied command", "Bash", `{"command": "cat ~/.callward/admin.token"}`, true, 40, atMost(0.5)},
		{"hook run, loading one of 100 skills", "Skill", `{"skill": "notes-7"}`, false, 15, target{}},
		{"hook run, writing 10 MiB", "Write", `{"file_path": "a.txt", "content": "` + strings.Repeat(`a line of text\n`, 10<<16) + `"}`, false, 3, target{}},
	}
	node := nodeProgram()
	bare := func() { b.check((&exec.Cmd{Path: node, Args: []string{node, "-e", "0"}, Env: []string{}}).Run()) }
	for _, c := range cases {
		event := fmt.Sprintf(`{"session_id": %q, "cwd": %q, "hook_event_name": "PreToolUse", "tool_name": %q, "tool_input": %s}`, c.measure, n.home, c.tool, c.arguments)
		stored := n.lastEvent()
		medians := b.interleave(c.runs, func() {
			cmd := n.hookCommand("0s")
			cmd.Stdin = strings.NewReader(event)
			answer := string(must(cmd.Output()))
			b.expect(c.denied && strings.Contains(answer, "Callward denied") || !c.denied && answer == "", "%s: %s", c.measure, answer)
		}, bare)
		b.expect(n.lastEvent() >= stored+c.runs**rounds, "%s: not every decision was stored", c.measure)
		b.compare(c.measure, seconds, medians[0], "node -e 0 ("+strings.TrimSpace(string(version))+")", medians[1], c.goal)
	}
}

// nodeProgram returns Node.js itself. Give it a bare environment too: a version manager's shim, or a variable
// such as NODE_EXTRA_CA_CERTS, would slow it down.
func nodeProgram() string {
	return strings.TrimSpace(string(must(exec.Command("node", "-p", "process.execPath").Output())))
}

// benchHookAgainstPeer gives the same events to each side's hook, in a real repository.
func benchHookAgainstPeer(b *bench) {
	if _, err := exec.LookPath("node"); err != nil {
		b.skip("hook run beside "+safetyNet, "needs Node.js")
		return
	}
	d, node := b.developer(), nodeProgram()
	script := filepath.Join(b.installSafetyNet(), "node_modules", ".bin", "cc-safety-net")
	programs := []func() *exec.Cmd{
		func() *exec.Cmd { return d.hookCommand("0s") },
		func() *exec.Cmd {
			cmd := d.hookCommand("0s")
			cmd.Path = callward()
			return cmd
		},
		func() *exec.Cmd {
			return &exec.Cmd{Path: node, Args: []string{node, script, "hook", "--claude-code"}, Env: []string{"PATH=" + os.Getenv("PATH")}}
		},
	}
	for _, c := range []struct {
		line      string
		isStopped bool
	}{{"git status && go test ./... | tail -5", false}, {"git reset --hard", true}} {
		var sides []func()
		for _, program := range programs {
			sides = append(sides, func() {
				reason := d.answer(program(), "peer", c.line)
				b.expect(c.isStopped == (reason != ""), "%s: %s", c.line, reason)
			})
		}
		medians, line := b.interleave(20, sides...), strings.ReplaceAll(c.line, "|", `\|`)
		b.compare(fmt.Sprintf("hook run, `%s`", line), seconds, medians[0], safetyNet, medians[2], atMost(1.0/15))
		b.compare("the same without callward-hook installed", seconds, medians[1], safetyNet, medians[2], target{})
	}
}
