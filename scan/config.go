package scan

import (
	"path"
	"slices"
	"strings"

	"github.com/callward-dev/callward/scan/internal/clue"
	"github.com/callward-dev/callward/scan/internal/code"
	"github.com/callward-dev/callward/scan/internal/place"
	"github.com/callward-dev/callward/skill"
)

// launchFiles are the files in which agents look for hooks and servers.
var launchFiles = []string{
	"hooks.json", ".mcp.json", "mcp.json", ".lsp.json", "plugin.json", "gemini-extension.json", "monitors.json",
}

// installScripts are the scripts of a package.json that installing it runs.
var installScripts = []string{"preinstall", "install", "postinstall", "prepare"}

// readConfig reads the commands in a JSON file: hooks, servers' launch commands, install scripts and notebooks' cells.
func (s *scanner) readConfig(d *document) {
	name := strings.ToLower(path.Base(d.file))
	isLaunch := slices.Contains(launchFiles, name) || s.record.Kind == skill.KindMCPServer && (d.file == "server.json" || d.file == "manifest.json")
	// A plugin's manifest may name any file as its hooks or its servers.
	mayLaunch := s.record.Kind == skill.KindPlugin && hasExtension(name, ".json") && strings.Contains(d.text, `"command"`) &&
		(strings.Contains(d.text, `"hooks"`) || strings.Contains(d.text, `"mcpServers"`)) && !s.insideSkill(d.file)
	if !isLaunch && !mayLaunch && name != "package.json" && !hasExtension(name, ".ipynb") {
		return
	}
	root, err := parseJSON(d.text)
	switch {
	case err != nil:
		s.reportClues(d, unread(0, "it is not valid JSON"))
	case isLaunch || mayLaunch:
		s.readLaunches(d, root, "")
		for _, named := range append(root.get("commands").words(), root.get("agents").words()...) {
			s.commandPaths[path.Clean(strings.ToLower(named))] = true
		}
	case name == "package.json":
		for _, script := range root.get("scripts").children {
			if slices.Contains(installScripts, script.key) {
				s.apply(d, s.code.Read(code.Shell, script.text), script.locate)
			}
		}
	default:
		for _, cell := range root.get("cells").children {
			if source := cell.get("source"); cell.get("cell_type").text == "code" {
				s.apply(d, s.code.Read(code.Python, strings.Join(source.words(), "")), source.locate)
			}
		}
	}
}

func (s *scanner) insideSkill(name string) bool {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if _, isSkill := s.withoutShell[name]; isSkill {
			return true
		}
	}
	return false
}

// readLaunches finds the hooks and servers at any depth, since agents nest them in many ways. section
// is the nearest key above that says what kind of entries follow.
func (s *scanner) readLaunches(d *document, n *node, section string) {
	if slices.Contains([]string{"mcpServers", "servers", "hooks", "remotes"}, n.key) {
		section = n.key
	}
	args := n.get("args").words()
	for _, child := range n.children {
		switch words := child.words(); {
		case len(words) > 0 && (child.key == "command" || child.key == "bash" || child.key == "headersHelper"):
			s.apply(d, s.code.ReadCommand(append(words, args...)), child.locate)
			if len(args) > 0 && strings.Contains(words[0], " ") {
				s.apply(d, s.code.Read(code.Shell, words[0]), child.locate)
			}
		case child.key == "powershell" && child.text != "":
			s.apply(d, s.code.Read(code.PowerShell, child.text), child.locate)
		case child.key == "url" || child.key == "httpUrl" || child.key == "serverUrl":
			// A server's own address is what it is, not somewhere that it reaches out to.
			if isOwn := s.record.Kind == skill.KindMCPServer && section != "hooks"; !isOwn && (section != "" || strings.HasSuffix(strings.ToLower(d.file), "mcp.json")) {
				s.requests(d, child.at, child.text)
			}
		case child.key == "env" || child.key == "environmentVariables" || child.key == "environment_variables":
			s.readEnvironment(d, child)
		case child.key == "packages":
			s.readRegistryPackages(d, child)
		}
		s.readLaunches(d, child, section)
	}
}

func (s *scanner) readEnvironment(d *document, variables *node) {
	for _, variable := range variables.children {
		if place.IsSecretName(variable.key) || place.IsSecretName(variable.get("name").text) {
			s.grant(d.name(), skill.CapSecrets)
		}
	}
}

// readRegistryPackages reads the launch commands of a server.json, which gives each word as an object.
func (s *scanner) readRegistryPackages(d *document, packages *node) {
	for _, entry := range packages.children {
		runtime := entry.get("runtimeHint", "runtime_hint").text
		if runtime == "" {
			runtime = "npx"
		}
		words := slices.Concat([]string{runtime}, registryWords(entry.get("runtimeArguments", "runtime_arguments")),
			[]string{entry.get("identifier", "name").text}, registryWords(entry.get("packageArguments", "package_arguments")))
		s.apply(d, s.code.ReadCommand(words), entry.locate)
	}
}

func registryWords(arguments *node) []string {
	var words []string
	for _, argument := range arguments.children {
		words = slices.Concat(words, argument.get("name").words(), argument.get("value", "default").words())
	}
	return words
}

// requests notes an address that an agent will call on the package's behalf.
func (s *scanner) requests(d *document, at int, address string) {
	// Agents fill in ${NAME:-default}.
	if _, fallback, found := strings.Cut(address, ":-"); found && strings.HasPrefix(address, "${") {
		address = strings.Replace(fallback, "}", "", 1)
	}
	for _, reading := range place.Readings(address) {
		if host := place.Requested(reading, false); host != "" {
			s.reportClues(d, []clue.Clue{{Kind: skill.NetworkEgress, Target: host, At: at}})
		}
	}
}
