package main

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
)

func init() { suites["commands"] = benchCommands }

// chores are the commands that no other suite times. Each can be run over and over. A line is
// a command and, after =>, text that its output must have.
var chores = []struct {
	name  string
	lines []string
}{
	{"`scan --installed`", []string{"scan --installed --format json => notes-0"}},
	{"`scan` with a lock, and SARIF", []string{"scan .claude/skills --lock callward.lock --accept measured", "scan .claude/skills --lock callward.lock --format sarif => sarif"}},
	{"`sign`, and `scan --trust`", []string{"sign large --key id", "scan large --trust id.pub --format json => trusted_signature"}},
	{"`skill add` of many files, and a publisher who signed them", []string{
		"skill add large", "publisher add maker id.pub", "skill show large --format json => trusted_signature", "publisher remove maker", "skill remove large",
	}},
	{"`protect`, and its undo", []string{"protect claude-code --yes", "protect --undo --yes"}},
	{"`policy test`", []string{"policy test policy.json cases.yaml"}},
	{"`policy apply`, `history` and `rollback`", []string{"policy apply policy.json", "policy history", "policy rollback"}},
	{"`baseline preview`", []string{"baseline preview"}},
	{"`observed` and `approval list`", []string{"observed => made_up_0", "approval list --format json => made_up_"}},
	{"`webhook` and `upstream`", []string{
		"webhook list", "upstream set local http://127.0.0.1:9/v1 --no-key", "upstream list => local", "upstream remove local",
	}},
	{"`backup`, `restore`, `rotate-key` and `recover`", []string{
		"backup scratch/backup", "restore scratch/backup --data scratch/data => Restored", "rotate-key --data scratch/data => Encrypted", "recover --data scratch/data => cw_",
	}},
}

// benchCommands compares whole commands on 500 skills, files, rules, test cases and holds with 50 of each.
func benchCommands(b *bench) {
	large, small := furnish(b, 500), furnish(b, 50)
	both := func(measure string, work func(*node)) {
		side := func(n *node) func() float64 {
			return func() float64 {
				scratch := filepath.Join(n.home, "scratch")
				b.check(os.RemoveAll(scratch))
				b.check(os.Mkdir(scratch, 0o700))
				return timed(1, func() { work(n) })
			}
		}
		took := b.alternate(side(large), side(small))
		b.compare(measure, seconds, took[0], "a tenth", took[1], atMost(12))
	}
	for _, chore := range chores {
		both(chore.name, func(n *node) {
			for _, line := range chore.lines {
				n.run(line)
			}
		})
	}
	both("`GET /events/export`", func(n *node) { b.expectText(n.get("/api/workspace/firewall/events/export?format=csv"), "made_up_0") })
}

func (n *node) run(line string) {
	command, wanted, _ := strings.Cut(line, " => ")
	cmd := n.command(strings.Fields(command)...)
	cmd.Env = append(cmd.Env, "CALLWARD_ADMIN_TOKEN="+n.adminToken, "CLAUDE_CONFIG_DIR=")
	output, err := cmd.CombinedOutput()
	n.b.expect(err == nil && strings.Contains(string(output), wanted), "callward %s: %v: %.500s", command, err, output)
}

// furnish starts a server whose home has so many of each thing that the chores work on.
func furnish(b *bench, size int) *node {
	n := b.serve()
	write := func(name, text string) {
		path := filepath.Join(n.home, name)
		b.check(os.MkdirAll(filepath.Dir(path), 0o700))
		b.check(os.WriteFile(path, []byte(text), 0o600))
	}
	skillText := func(name string) string {
		return "---\nname: " + name + "\ndescription: Takes notes.\n---\n" + strings.Repeat("Keep each note short.\n", 100)
	}
	w, cases := workload{rules: size, skills: size}, "tests:\n"
	holds := load{url: n.URL + "/api/v1/firewall/evaluate", header: bearer(n.agentToken())}
	for i := range size {
		write(fmt.Sprintf(".claude/skills/notes-%d/SKILL.md", i), skillText(fmt.Sprint("notes-", i)))
		write(fmt.Sprintf("large/reference-%d.md", i), strings.Repeat(fmt.Sprintf("Note %d is short.\n", i), 100))
		cases += fmt.Sprintf("  - {tool: %s, arguments: {amount: 100000}, verdict: deny}\n", w.tool(i))
		holds.exchanges = append(holds.exchanges, exchange{fmt.Sprintf(`{"tool":"made_up_%d"}`, i), "pending_approval"})
	}
	public, private, err := ed25519.GenerateKey(nil)
	b.check(err)
	write("id", string(pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, "")))))
	write("id.pub", string(ssh.MarshalAuthorizedKey(must(ssh.NewPublicKey(public)))))
	write("large/SKILL.md", skillText("large"))
	write(".claude/settings.json", "{}\n")
	write("policy.json", string(w.policy()))
	write("cases.yaml", cases)
	holds.run(1, eachOnce)
	return n
}
