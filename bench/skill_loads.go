package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/callward-dev/callward/skill"
)

func init() { suites["skill-loads"] = benchSkillLoads }

// benchSkillLoads times the hook for a skill that has not changed, beside the hook for a plain command. The
// machine has 30 more skills, and 14 plugins with five skills each.
func benchSkillLoads(b *bench) {
	n := b.serve()
	write := func(name, text string) {
		name = filepath.Join(n.home, ".claude", name)
		b.check(os.MkdirAll(filepath.Dir(name), 0o700))
		b.check(os.WriteFile(name, []byte(text), 0o600))
	}
	writeSkill := func(folder, name string, files int) {
		write(folder+name+"/SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: Takes notes.\n---\n%s", name, strings.Repeat("Keep each note short.\n", 400)))
		for i := 1; i < files; i++ {
			write(fmt.Sprintf("%s%s/pages/%d/%d.md", folder, name, i/200, i), fmt.Sprintf("# Page %d\n%s", i, strings.Repeat("A line of reference.\n", 50)))
		}
	}
	for i := range 30 {
		writeSkill("skills/", fmt.Sprint("notes-", i), 5)
	}
	write("plugins/known_marketplaces.json", `{"market": {"source": {"source": "github", "repo": "example/market"}}}`)
	for i := range 14 {
		folder := fmt.Sprintf("plugins/cache/market/kit-%d/1.0.0/", i)
		write(folder+".claude-plugin/plugin.json", fmt.Sprintf(`{"name": "kit-%d"}`, i))
		for j := range 5 {
			writeSkill(folder+"skills/", fmt.Sprint("part-", j), 10)
		}
	}
	writeSkill("skills/", "medium", 1000)
	protect := n.command("protect", "claude-code", "--yes")
	protect.Env = append(protect.Env, "CALLWARD_TOKEN="+n.adminToken)
	b.check(protect.Run())

	hook := func(tool, arguments, wait string) string {
		cmd := n.hookCommand(wait)
		cmd.Env = append(cmd.Env, "CLAUDE_CONFIG_DIR=", "CLAUDE_CODE_SESSION_ATTENDED=0")
		cmd.Stdin = strings.NewReader(fmt.Sprintf(`{"session_id": "r", "cwd": %q, "hook_event_name": "PreToolUse", "tool_name": %q, "tool_input": %s}`, n.home, tool, arguments))
		answer, _ := cmd.Output() // The answer says what went wrong.
		return string(answer)
	}
	writeSkill("skills/", "largest", skill.MaxPackageFiles)
	started := time.Now()
	answer := hook("Skill", `{"skill": "largest"}`, "0s")
	b.expect(strings.Contains(answer, "not yet reviewed"), "the first load: %s", answer)
	b.compare("hook run, the first load of a skill of 20,000 files", seconds, time.Since(started).Seconds(), "the time that a hook has with --wait 0s", 8, atMost(1))
	review := n.command("skill", "review", "largest", "--mode", "allow")
	review.Env = append(review.Env, "CALLWARD_TOKEN="+n.adminToken)
	b.check(review.Run())

	side := func(tool, arguments string) func() {
		call := func() {
			answer := hook(tool, arguments, "0s")
			b.expect(answer == "", "%s: %s", arguments, answer)
		}
		call()
		return call
	}
	cases := [][2]string{{"notes-7", "a skill of 5 files"}, {"kit-7:part-2", "a plugin's skill, 51 files"}, {"medium", "a skill of 1,000 files"}, {"largest", "a skill of 20,000 files"}}
	sides := []func(){side("Bash", `{"command": "git status && go test ./... | tail -5"}`)}
	for _, c := range cases {
		sides = append(sides, side("Skill", fmt.Sprintf(`{"skill": %q}`, c[0])))
	}
	medians := b.interleave(100, sides...)
	for i, c := range cases {
		b.compare("hook run, loading unchanged: "+c[1], seconds, medians[i+1], "an allowed command", medians[0], atMost(1.3))
	}
}
