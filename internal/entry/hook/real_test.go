package hook_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/callward-dev/callward/internal/agents"
	"github.com/callward-dev/callward/internal/testing/bintest"
	"github.com/callward-dev/callward/wire"
)

// realAgent says how to run an agent from npm against the scripted model, with its telemetry and its
// update checks off. In settings and env, <model> stands for the model's URL and <server> for an MCP server's script.
type realAgent struct {
	args      []string
	settings  map[string]string
	env       []string
	shell     func(command string) step
	loadSkill step
	callMCP   step
	// others call more of the agent's own tools, none of which may be stopped.
	others   []step
	rewrites bool
	// typed is a prompt that loads the skill, if the agent shows those to a hook.
	typed string
}

func shellTool(name, form string) func(string) step {
	return func(command string) step { return step{tool: name, arguments: fmt.Sprintf(form, command)} }
}

func codexScript(call string) step {
	return step{script: "// @exec: {\"yield_time_ms\": 120000}\ntry { text(await tools." + call + ") } catch (refusal) { text(String(refusal)) }"}
}

func codexShell(command string) step {
	return codexScript(fmt.Sprintf("exec_command({cmd: %q, login: false})", command))
}

// unhooked are offered to a model, and never reach a hook under that name.
var unhooked = []string{"DeferredToolPlaceholder", "exec", "wait"}

const servers = `"mcpServers": {"my-notes": {"command": "node", "args": ["<server>"]}}`

var realAgents = map[string]realAgent{
	"claude-code": {
		args: []string{"claude", "--permission-mode", "default", "--allowedTools", "Bash,Skill,mcp__my-notes", "-p"},
		settings: map[string]string{
			".claude/settings.json": "{}",
			".claude.json": `{` + servers + `, "hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": ["scripted"]},
				"projects": {"<work>": {"hasTrustDialogAccepted": true}}}`,
		},
		env: []string{"ANTHROPIC_BASE_URL=<model>", "ANTHROPIC_API_KEY=scripted", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		shell:     shellTool("Bash", `{"command":%q}`),
		loadSkill: step{tool: "Skill", arguments: `{"skill":"tidy"}`},
		callMCP:   step{tool: "mcp__my-notes__add-note", arguments: `{"command":"held"}`},
		rewrites:  true, typed: "/tidy",
	},
	"codex": {
		args: []string{"codex", "exec", "--skip-git-repo-check", "--sandbox", "danger-full-access"},
		settings: map[string]string{".codex/config.toml": `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {plugins = false, apps = false}
model_providers.scripted = {name = "scripted", base_url = "<model>/v1"}

[mcp_servers.my-notes]
command = "node"
args = ["<server>"]
required = true
default_tools_approval_mode = "approve"
`},
		shell:     codexShell,
		loadSkill: codexShell("cat ~/.agents/skills/tidy/SKILL.md"),
		callMCP:   codexScript(`mcp__my_notes__add_note({command: "held"})`),
		others: []step{
			{namespace: "clock", tool: "sleep", arguments: `{"duration_ms":1}`}, {namespace: "collaboration", tool: "list_agents", arguments: `{}`},
			codexScript("clock__curr_time({})"), codexScript("goals__get_goal({})"),
		},
		typed: "Use $tidy.",
	},
	"gemini": {
		args: []string{"gemini", "--yolo", "-p"},
		settings: map[string]string{".gemini/settings.json": `{` + servers + `,
			"privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
			"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}}`},
		env:       []string{"GOOGLE_GEMINI_BASE_URL=<model>", "GEMINI_API_KEY=scripted"},
		shell:     shellTool("run_shell_command", `{"command":%q}`),
		loadSkill: step{tool: "activate_skill", arguments: `{"name":"tidy"}`},
		callMCP:   step{tool: "mcp_my-notes_add-note", arguments: `{"command":"held"}`},
		rewrites:  true,
	},
	"copilot": {
		args:      []string{"copilot", "--allow-all", "-p"},
		settings:  map[string]string{".copilot/mcp-config.json": "{" + servers + "}", ".copilot/config.json": `{"trustedFolders": ["<work>"], "banner": "never"}`},
		env:       []string{"COPILOT_PROVIDER_BASE_URL=<model>/v1", "COPILOT_MODEL=claude-sonnet-5.5", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false"},
		shell:     shellTool("bash", `{"command":%q,"description":"Test"}`),
		loadSkill: step{tool: "skill", arguments: `{"skill":"tidy"}`},
		callMCP:   step{tool: "my-notes-add-note", arguments: `{"command":"held"}`},
		rewrites:  true,
	},
}

// realAgent protects an agent that talks to the model, and returns how to start it with further arguments.
func (m machine) realAgent(name string, model *model) func(args ...string) *exec.Cmd {
	command := m.unprotectedAgent(name, model)
	if said := m.Run("protect", name, "--yes"); !strings.Contains(said, "callward-hook hook run") {
		m.t.Fatalf("protect did not choose the hook's own program:\n%s", said)
	}
	return command
}

func (m machine) unprotectedAgent(name string, model *model) func(args ...string) *exec.Cmd {
	if runtime.GOOS == "windows" {
		m.t.Skip("needs a POSIX shell")
	}
	programs := bintest.NodeScript(m.t, "hooks", ".bin")
	m.Program = bintest.Installed(m.t)
	agent := realAgents[name]
	fill := strings.NewReplacer("<model>", model.URL, "<work>", m.Work,
		"<server>", filepath.Join(bintest.Root(), "internal", "entry", "hook", "testdata", "notes.js"))
	for path, text := range agent.settings {
		m.writeHome(path, fill.Replace(text))
	}

	// The environment is built from nothing, so that none of the tester's own keys is in it.
	env := []string{
		"HOME=" + m.Home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color", "CALLWARD_NOTICES=off",
		"HTTP_PROXY=" + model.URL, "HTTPS_PROXY=" + model.URL, "NO_PROXY=127.0.0.1",
	}
	for _, variable := range agent.env {
		env = append(env, fill.Replace(variable))
	}
	return func(args ...string) *exec.Cmd {
		ctx, cancel := context.WithTimeout(m.t.Context(), 3*time.Minute)
		m.t.Cleanup(cancel)
		cmd := exec.CommandContext(ctx, filepath.Join(programs, agent.args[0]), args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = m.Work, env, time.Second
		return cmd
	}
}

func TestRealAgents(t *testing.T) {
	for name, agent := range realAgents {
		t.Run(name, func(t *testing.T) {
			m := start(t)
			model := newModel(t, slices.Concat(agent.others, []step{
				agent.shell("touch ran"), agent.shell("touch denied"), agent.shell("echo once >> held"),
				agent.shell("echo 'ann@example.org' > masked"), agent.loadSkill, agent.callMCP,
			}))
			for _, folder := range []string{".claude", ".agents"} {
				m.writeHome(folder+"/skills/tidy/SKILL.md", skillText("tidy", "The body of the skill."))
			}
			command := m.realAgent(name, model)
			m.Run("skill", "review", "tidy", "--mode", "block")
			run := func(prompt string) (wait func()) {
				cmd := command(append(slices.Clone(agent.args[1:]), prompt)...)
				var output bytes.Buffer
				cmd.Stdout, cmd.Stderr = &output, &output
				m.must(cmd.Start())
				t.Cleanup(func() {
					_ = cmd.Wait()
					if t.Failed() {
						t.Logf("the agent's output:\n%s", &output)
					}
				})
				return func() { _ = cmd.Wait() } // What it did is checked, not how it ended.
			}
			wait := run("Go on.")
			m.eventually("the agent's first command", func() bool { return m.read("ran") != "missing" })
			m.eventually("the command to be held", func() bool { return len(m.pending()) > 0 })
			if got := m.read("held"); got != "missing" {
				t.Fatal("the held command ran before it was approved")
			}
			m.approve()
			m.approve()
			wait()

			if m.read("denied") != "missing" || !model.hasHeard("Not that one.") {
				t.Error("the denied command ran, or the model was not told why")
			}
			if held, notes := m.read("held"), m.read("notes"); held != "once\n" || notes != "held\n" {
				t.Errorf("the approved command wrote %q, and the approved MCP call %q", held, notes)
			}
			if masked := m.read("masked"); strings.Contains(masked, "ann@") || agent.rewrites == (masked == "missing") {
				t.Errorf("the sanitized command wrote %q", masked)
			}
			approvals, err := m.Admin.Approvals(t.Context(), wire.ApprovalQuery{})
			m.must(err)
			if len(approvals.Items) != 2 {
				t.Errorf("two held calls needed %d approvals", len(approvals.Items))
			}
			m.knowsEveryTool(name, model)
			if agent.typed != "" {
				run(agent.typed)()
				if e := m.lastDecision(); e.Tool != "Skill" || e.Verdict != wire.Deny {
					t.Errorf("the typed skill got %s, as %s", e.Verdict, e.Tool)
				}
			}
			if model.hasHeard("The body of the skill.") || !model.hasHeard("is blocked") {
				t.Error("the blocked skill was loaded, or the model was not told why")
			}
		})
	}
}

// knowsEveryTool checks the agent's table against the tools that it offered, and those that its hook named.
func (m machine) knowsEveryTool(name string, model *model) {
	agent, err := agents.Find(name)
	m.must(err)
	decisions, err := m.Admin.Events(m.t.Context(), wire.EventQuery{Type: "decision"})
	m.must(err)
	model.mu.Lock()
	defer model.mu.Unlock()
	seen := slices.Clone(model.offered)
	for _, e := range decisions.Items {
		seen = append(seen, e.Tool)
	}
	for _, tool := range slices.Compact(slices.Sorted(slices.Values(seen))) {
		if !slices.Contains(agent.Tools, tool) && !slices.Contains(unhooked, tool) && !strings.Contains(tool, "notes") {
			m.t.Errorf("the table of %s lacks %s", name, tool)
		}
	}
}

func (m machine) read(name string) string {
	text, err := os.ReadFile(filepath.Join(m.Work, name))
	if err != nil {
		return "missing"
	}
	return string(text)
}
