package pack

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/callward-dev/callward/internal/agents"
	"github.com/callward-dev/callward/internal/plumbing/textfile"
	"github.com/callward-dev/callward/skill"
)

// Installed returns what the machine's agents have installed. A skill that several agents link to
// is found once.
func Installed(ctx context.Context, machine Machine) (*Found, error) {
	found := &Found{}
	return found, found.SearchInstalled(ctx, machine)
}

// SearchInstalled adds what the machine's agents have installed.
func (f *Found) SearchInstalled(ctx context.Context, machine Machine) error {
	for _, where := range machine.locations() {
		s := &search{ctx: ctx, found: f, source: skill.SourcePrivate, agent: where.agent.Name}
		s.location(where, machine)
	}
	return ctx.Err()
}

func (s *search) location(where location, machine Machine) {
	if where.holds == agents.Marketplaces && s.agent == "copilot" {
		s.copilotsLocalPlugins(machine, where.agent)
	}
	// Most locations do not exist, and one look says so.
	if _, err := os.Stat(where.path); errors.Is(err, fs.ErrNotExist) {
		return
	}
	at, info, err := onDisk(where.path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		s.broken(place{disk{}, filepath.ToSlash(where.path), where.path}, err)
	case err != nil:
	case where.holds.Has(agents.Servers | agents.Hooks):
		s.installedConfig(at, where.holds)
	case !info.IsDir():
	case where.holds == agents.Marketplaces:
		s.pluginCache(at, machine, where.agent)
	case where.holds.Has(agents.Commands | agents.Subagents):
		s.commands(at, map[string]bool{})
	default:
		if s.agent == "gemini" && filepath.Base(where.path) == "extensions" {
			var repositories []Marketplace
			if filepath.Dir(where.path) == where.agent.FolderIn(machine.Env) {
				repositories = marketplacesOf(where.agent, machine.Env)
			}
			s.geminiExtensions(at, repositories)
		}
		// Several agents read one folder, and the home folder is also above most projects.
		if !slices.Contains(s.found.searched, where.path) {
			s.found.searched, s.isInstalled = append(s.found.searched, where.path), true
			_ = s.root(at)
		}
	}
}

func (s *search) installedConfig(at place, holds agents.Content) {
	switch content, err := at.read(); {
	case err != nil:
		s.broken(at, err)
	case holds == agents.Hooks:
		s.hooks(at, textfile.Decode(content))
	default:
		s.clientConfig(at, textfile.Decode(content))
	}
}

// commands adds each Markdown file below dir as a skill, which is how the agent loads it.
func (s *search) commands(dir place, seen map[string]bool) {
	if seen[dir.path] {
		return
	}
	seen[dir.path] = true
	entries, _ := dir.list()
	for _, entry := range entries {
		if file := dir.join(entry.Name()); !entry.IsDir() && hasSuffix(entry.Name(), ".md") {
			s.addLoneSkill(file)
		}
	}
	for _, folder := range s.subfolders(dir) {
		s.commands(folder, seen)
	}
}

// subfolders returns those of a folder whose own path has no links, with theirs resolved.
func (s *search) subfolders(dir place) []place {
	entries, err := dir.list()
	if err != nil {
		s.broken(dir, cause(err))
	}
	var folders []place
	for _, entry := range entries {
		switch at := dir.join(entry.Name()); {
		case entry.Name() == ".git" || entry.Type().IsRegular():
		case entry.IsDir():
			folders = append(folders, at)
		default:
			if target, info, err := at.resolve(); err == nil && info.IsDir() {
				folders = append(folders, target)
			}
		}
	}
	return folders
}
