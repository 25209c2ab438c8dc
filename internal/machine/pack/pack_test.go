package pack

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/callward-dev/callward/internal/agents"
	"github.com/callward-dev/callward/skill"
)

const notes = "---\nname: notes\ndescription: Use when: sorting notes\nallowed-tools: Read, Bash(git *)\n---\nSort them.\n"

// files maps paths to contents. A content that starts with "-> " makes a link.
type files map[string]string

func (f files) write(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			must(t, os.Symlink(target, name))
		} else {
			must(t, os.WriteFile(name, []byte(content), 0o600))
		}
	}
	return dir
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func find(t *testing.T, target string) *Found {
	t.Helper()
	found, err := Find(t.Context(), target)
	must(t, err)
	t.Cleanup(func() { must(t, found.Close()) })
	return found
}

func loadOne(t *testing.T, target string) skill.Record {
	t.Helper()
	found := find(t, target)
	if len(found.Packages) != 1 {
		t.Fatalf("%s has %d packages", target, len(found.Packages))
	}
	record, err := found.Packages[0].Load()
	must(t, err)
	return record
}

func digest(t *testing.T, record skill.Record) string {
	t.Helper()
	digest, err := record.ComputeDigest()
	must(t, err)
	return digest
}

// summary lists each package as "kind name source", or as its error.
func summary(found *Found) string {
	var lines []string
	for _, p := range found.Packages {
		if record, err := p.Load(); err != nil {
			lines = append(lines, "error "+filepath.Base(p.Path))
		} else {
			lines = append(lines, string(record.Kind)+" "+record.Name+" "+string(record.Source))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, ", ")
}

func asUTF16(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		out = append(out, byte(unit&0xFF), byte(unit>>8))
	}
	return string(out)
}

func TestFormats(t *testing.T) {
	const entry, tools = `{"command": "npx", "args": ["x"]}`, `[{"name": "read", "inputSchema": {}}]`
	const server = "mcp_server gh byo_mcp"
	for name, c := range map[string]struct {
		files        files
		target, want string
	}{
		"skill":             {files{"a/SKILL.md": notes}, "", "skill notes private"},
		"lower case":        {files{"a/skill.md": "No frontmatter."}, "", "skill a private"},
		"UTF-16":            {files{"a/SKILL.md": asUTF16(notes)}, "", "skill notes private"},
		"odd name":          {files{"a/SKILL.md": "---\nname: \"a*\\e\"\n---\n"}, "", "skill a__ private"},
		"skill in a skill":  {files{"a/SKILL.md": notes, "a/b/SKILL.md": "B"}, "", "skill b private, skill notes private"},
		"lone file":         {files{"tidy.md": "Tidy up."}, "tidy.md", "skill tidy private"},
		"plugin":            {files{"p/.claude-plugin/plugin.json": `{"name": "kit"}`, "p/skills/a/SKILL.md": notes, "p/.mcp.json": `{"gh": ` + entry + `}`}, "", "plugin kit private"},
		"plugin by file":    {files{"p/.codex-plugin/plugin.json": `{"name": "kit",}`}, "p/.codex-plugin/plugin.json", "plugin kit private"},
		"broken manifest":   {files{"p/.cursor-plugin/plugin.json": `{`}, "", "plugin p private"},
		"plain plugin.json": {files{"p/plugin.json": `{"name": "kit"}`, "p/agents/a.md": "A", "other/plugin.json": `{"name": "chart"}`}, "", "plugin kit private"},
		"extension":         {files{"p/gemini-extension.json": `{"name": "kit", "mcpServers": {}}`}, "", "plugin kit private"},
		"no manifest":       {files{"p/hooks/hooks.json": `{}`, "q/commands/a.md": "A", "q/skills/a/SKILL.md": notes, "docs/commands/a.md": "A"}, "", "plugin p private, plugin q private"},
		"marketplace":       {files{".claude-plugin/marketplace.json": `{"plugins": [{"name": "kit", "source": "./p"}]}`, "p/README.md": "P"}, ".claude-plugin/marketplace.json", "plugin kit registry"},
		"market's folder":   {files{".claude-plugin/marketplace.json": `{"plugins": [{"name": "all", "source": "./"}]}`, "a/SKILL.md": notes}, "", "skill notes private"},
		"config":            {files{".cursor/mcp.json": `{"mcpServers": {"gh": ` + entry + `}}`}, "", server},
		"bare config":       {files{".mcp.json": `{"gh": {"url": "https://a.test"}}`}, "", server},
		"comments":          {files{".vscode/mcp.json": "\uFEFF{ // mine\r\n\"inputs\": [], \"servers\": {\"gh\": " + entry + ",},} // end"}, "", server},
		"TOML":              {files{".codex/config.toml": "model = 'x'\n[mcp_servers.gh]\ncommand = 'npx'\n"}, "", server},
		"projects":          {files{".claude.json": `{"projects": {"/p": {"mcpServers": {"gh": ` + entry + `}}}}`}, "", server},
		"other settings":    {files{".gemini/settings.json": `{"tool": {"command": "x"}, "mcpServers": {"gh": {"httpUrl": "https://a.test"}}}`}, "", server},
		"broken config":     {files{".mcp.json": `{"gh": `, "a/SKILL.md": notes}, "", "mcp_server unreadable-config byo_mcp, skill notes private"},
		"registry":          {files{"server.json": `{"name": "io.test/gh", "packages": [{"registry_type": "npm", "identifier": "gh"}]}`}, "", "mcp_server io.test/gh private"},
		"bundle":            {files{"b/manifest.json": `{"name": "gh", "server": {"entry_point": "a.js"}}`, "web/manifest.json": `{"name": "site"}`}, "", "mcp_server gh private"},
		"tool lists":        {files{"a.json": `{"tools": ` + tools + `}`, "b.json": `{"id": 1, "result": {"tools": ` + tools + `}}`, "c.json": tools}, "", "mcp_server a private, mcp_server b private, mcp_server c private"},
		"part of a list":    {files{"a.json": `{"tools": ` + tools + `, "nextCursor": "2"}`}, "", "error a.json"},
		"record":            {files{"r.json": `{"name": "r", "source": "builtin", "mode": "allow", "scopes": {}}`, "package.json": `{"name": "app"}`}, "", "skill r private"},
		"misspelt record":   {files{"r.json": `{"name": "r", "allowed_tools": [], "scope": {}}`}, "", "error r.json"},
		"twin paths":        {files{"a\x01/SKILL.md": "A", "a\x02/SKILL.md": "B", ".mcp.json": `{"servers": {"a": ` + entry + `}, "servers/a": ` + entry + `}`}, "", "mcp_server a byo_mcp, mcp_server servers/a byo_mcp, skill a_ private, skill a_ private"},
		"dependencies":      {files{"node_modules/a/SKILL.md": notes}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := summary(find(t, filepath.Join(c.files.write(t), c.target))); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestRecordCannotLoosenItsScan(t *testing.T) {
	dir := files{"r.json": `{"name": "r", "learnt": true, "origin": "x", "files": [{"path": "a.sh", "sha256": "00"}]}`}.write(t)
	record := loadOne(t, filepath.Join(dir, "r.json"))
	if record.Learnt || record.Origin == "x" || record.Files[0].Unread == "" {
		t.Errorf("got %+v", record)
	}
}

func TestMarketplaceHooksBelongToThePlugin(t *testing.T) {
	dir := files{".claude-plugin/marketplace.json": `{"plugins": [{"source": "./p", "hooks": {"command": "run-me"}}, {"source": {"source": "github"}}]}`, "p/a.md": "A"}.write(t)
	record := loadOne(t, dir)
	if !strings.Contains(string(record.Files[1].Content), "run-me") || len(find(t, dir).Skipped) != 1 {
		t.Errorf("got %+v", record.Files)
	}
}

func TestLinks(t *testing.T) {
	outside := files{"secret": "private", "shared/SKILL.md": notes, "deep/er/SKILL.md": "Not asked for."}.write(t)
	dir := files{
		"skills/one": "-> " + outside + "/shared", "skills/two": "-> " + outside + "/shared", "home": "-> " + outside, "loop": "-> .",
		"a/SKILL.md": "A", "a/copy.md": "-> SKILL.md", "a/up": "-> .", "a/self": "-> self", "a/out": "-> " + outside + "/secret",
	}.write(t)
	found := find(t, dir)
	if got := summary(found); got != "skill a private, skill notes private" || len(found.Skipped) != 1 {
		t.Fatalf("got %q and %v", got, found.Skipped)
	}
	got := map[string]string{}
	for _, file := range loadOne(t, filepath.Join(dir, "a")).Files {
		got[file.Path] = string(file.Content) + file.Unread
	}
	const unread = "it is a link that leads out of the package, or nowhere"
	if want := (map[string]string{"SKILL.md": "A", "copy.md": "A", "self": unread, "out": unread}); !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestOnlyToolsOwnFilesAreLeftOut(t *testing.T) {
	record := loadOne(t, files{
		"SKILL.md": notes, ".git/HEAD": "ref", ".git/objects/a": "", ".git/refs/a": "", ".DS_Store": "\x00\x00\x00\x01Bud1",
		"sub/.git/run.sh": "echo", "sub/.DS_Store": "echo", SignatureFile: "echo",
	}.write(t))
	var got []string
	for _, file := range record.Files {
		got = append(got, file.Path)
	}
	if want := []string{"SKILL.md", SignatureFile, "sub/.DS_Store", "sub/.git/run.sh"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestFolderPastTheLimitIsRefused(t *testing.T) {
	dir := files{"SKILL.md": notes, "big": ""}.write(t)
	must(t, os.Truncate(filepath.Join(dir, "big"), skill.MaxPackageBytes))
	if _, err := find(t, dir).Packages[0].Load(); err == nil || !strings.Contains(err.Error(), "256 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestInstalled(t *testing.T) {
	const plugin = `{"name": "kit", "version": "2"}`
	home := files{
		".agents/skills/notes/SKILL.md": notes, ".claude/skills/notes": "-> ../../.agents/skills/notes", ".claude/commands/git/tidy.md": "Tidy.",
		".claude/plugins/cache/m/kit/1/.claude-plugin/plugin.json": plugin, ".claude/plugins/cache/m/kit/2/.claude-plugin/plugin.json": plugin,
		"dotfiles/codex": "[mcp_servers.docs]\nurl = 'https://a.test'", ".codex/config.toml": "-> ../dotfiles/codex", "Documents/x/SKILL.md": "X",
	}.write(t)
	current := filepath.ToSlash(filepath.Join(home, ".claude/plugins/cache/m/kit/2"))
	must(t, os.WriteFile(filepath.Join(home, ".claude/plugins/installed_plugins.json"), []byte(`{"plugins": {"kit@m": [{"installPath": "`+current+`"}]}}`), 0o600))
	project := files{".mcp.json": `{"mcpServers": {"gh": {"command": "gh"}}}`}.write(t)
	found, err := Installed(t.Context(), Machine{Env: agents.Env{Home: home, Project: project}})
	must(t, err)
	if got := summary(found); got != "mcp_server docs byo_mcp, mcp_server gh byo_mcp, plugin kit registry, skill notes private, skill tidy private" {
		t.Errorf("got %q", got)
	}
	if p := found.Packages[0]; p.Agent != "claude-code" || filepath.Base(p.Server.Config) != ".mcp.json" || !slices.Equal(p.Server.Keys, []string{"mcpServers", "gh"}) {
		t.Errorf("got %+v", p)
	}
	if origin := found.Packages[1].Origin; !strings.HasSuffix(origin, "/m/kit") {
		t.Errorf("a plugin's origin is %q, which an upgrade would change", origin)
	}
}

func TestAFolderOfSkillsIsSearchedOnce(t *testing.T) {
	home, looks := files{".agents/skills/notes/SKILL.md": notes}.write(t), 0
	found := &Found{Shallow: true, PassOver: func(string) bool { looks++; return false }}
	must(t, found.SearchInstalled(t.Context(), Machine{Env: agents.Env{Home: home}}))
	must(t, found.SearchInstalled(t.Context(), Machine{Env: agents.Env{Project: home}}))
	if got := summary(found); got != "skill notes private" || looks != 1 {
		t.Errorf("got %q after %d looks", got, looks)
	}
}

func TestExcludingALinkHidesNoOtherAgentsFolder(t *testing.T) {
	home := files{".agents/skills/notes/SKILL.md": notes, ".claude/skills": "-> ../.agents/skills"}.write(t)
	found := &Found{Exclude: []string{filepath.Join(home, ".claude/skills/*")}}
	must(t, found.SearchInstalled(t.Context(), Machine{Env: agents.Env{Home: home}}))
	if got := summary(found); got != "skill notes private" {
		t.Errorf("got %q", got)
	}
}

func TestServerDigestIgnoresLayoutCredentialsAndGuard(t *testing.T) {
	load := func(name, config string) string { return digest(t, loadOne(t, files{name: config}.write(t))) }
	want := load(".mcp.json", `{"gh": {"command": "gh", "env": {"GH_TOKEN": "first-one"}}}`)
	for name, config := range map[string]string{
		".codex/config.toml": "[mcp_servers.gh]\nenv = {GH_TOKEN = 'second-one'}\ncommand = 'gh'\nargs = []",
		"mcp.json":           `{"servers": {"gh": {"env": {"GH_TOKEN": "third-one"}, "command": "callward", "args": ["wrap", "--name", "gh", "--", "gh"]}}}`,
	} {
		if load(name, config) != want {
			t.Errorf("%s has another digest", name)
		}
	}
	if load("mcp.json", `{"gh": {"env": {"GH_TOKEN": "first-one"}, "command": "./callward", "args": ["wrap", "--", "gh"]}}`) == want {
		t.Error("another program passed for the guard")
	}
}
