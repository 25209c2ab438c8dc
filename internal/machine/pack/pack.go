// Package pack finds skills, plugins and MCP servers in folders, files, archives, git repositories
// and agents' settings, and turns each into a record. It runs nothing that it finds.
package pack

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/callward-dev/callward/skill"
)

// Package is something that was found. Its files are read by Load, so many fit in memory.
type Package struct {
	// Path is where it was found, for people: a folder, "bundle.zip#notes" or ".mcp.json#github".
	Path string
	// Origin is the same place with its machine and with links resolved, as a record keeps it.
	Origin string
	// Dir is the package's folder, if it is one on this machine.
	Dir string
	// OriginURL is the marketplace or the git repository that it came from, if that is known.
	OriginURL string
	// IsPlugin says that Dir holds a plugin. Plugin is then the name that its agent has installed it under, and
	// Marketplace the name of its marketplace, if it has one. Only Installed sets those two.
	IsPlugin            bool
	Plugin, Marketplace string
	// Copy is the agent's copy of a plugin that it reads in Dir.
	Copy string
	// Agent is the agent that has the package installed. Only Installed sets it.
	Agent string
	// Server is set for an entry of an MCP client config.
	Server *Server

	at     place
	source skill.Source
	load   func() (skill.Record, error)
	// listedIn returns the marketplace's file that load reads too.
	listedIn func() string
	manifest *Manifest
	// isOneFile says that it is made from one file, and isCopiedOut from a piece of it.
	isOneFile, isCopiedOut bool
}

// Load reads the package into a valid record. It may be called from several goroutines.
func (p *Package) Load() (skill.Record, error) {
	record, err := p.load()
	if err != nil {
		return skill.Record{}, err
	}
	record.Source, record.Origin, record.OriginURL = p.source, p.Origin, p.OriginURL
	if p.source == skill.SourcePrivate && record.Connection != nil && len(record.Files) == 0 {
		// It says no more than a client config's entry, and like one leaves the tools to the server.
		record.Source = skill.SourceBYOMCP
	}
	if !record.Learnt {
		// A file that is written anew under another name is another record.
		record.Origin += "#" + record.Name
	}
	record = record.WithDefaults()
	return record, record.Validate()
}

// Note names something that was met and left unread, and says why.
type Note struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

// Found is the outcome of a search. Its packages can be loaded until it is closed.
type Found struct {
	Packages []Package
	Skipped  []Note
	// Exclude holds globs for the names and paths that a search does not enter. It never takes a
	// file out of a package.
	Exclude []string
	// Shallow keeps a search out of the folders of a package, where others may be nested, but for those that
	// lead to the files in Toward. Its time then does not depend on the packages' sizes.
	Shallow bool
	Toward  []string
	// PassOver, if set, is asked of each folder on disk before the search lists it.
	PassOver func(dir string) bool
	// OnFind, if set, is given each package at once, which may be loaded while the search goes on.
	OnFind func(Package)

	seen map[packageKey]bool
	// searched holds the agents' folders of packages that have been gone through.
	searched []string
	closers  []io.Closer
}

// Close removes what was downloaded or unpacked.
func (f *Found) Close() error {
	var errs []error
	for _, closer := range f.closers {
		errs = append(errs, closer.Close())
	}
	f.closers = nil
	return errors.Join(errs...)
}

// Find returns the packages in a folder, a file, an archive or a git repository given by its URL.
func Find(ctx context.Context, target string) (*Found, error) {
	found := &Found{}
	if err := found.Search(ctx, target); err != nil {
		return nil, errors.Join(err, found.Close())
	}
	return found, nil
}

// Search adds the packages of one more target. One that is broken is added too, and fails to load.
func (f *Found) Search(ctx context.Context, target string) error {
	if isGitURL(target) {
		return f.searchGit(ctx, target)
	}
	at, info, err := onDisk(target)
	if err != nil {
		return err
	}
	s := &search{ctx: ctx, found: f, source: skill.SourcePrivate}
	if info.IsDir() {
		return s.root(at)
	}
	// The file may be a link, and it is the link's name and folder that an agent goes by.
	dir, _, err := onDisk(filepath.Dir(target))
	if err != nil {
		return err
	}
	return s.namedFile(dir.join(filepath.Base(target)))
}

// packageKey makes a package that several links or arguments lead to count once.
type packageKey struct {
	tree        tree
	path, entry string
}

func (f *Found) add(p Package) {
	key := packageKey{tree: p.at.tree, path: p.at.path}
	if p.Server != nil {
		key.entry = p.Server.pointer()
	}
	if f.seen == nil {
		f.seen = map[packageKey]bool{}
	}
	if f.seen[key] {
		return
	}
	f.seen[key] = true
	f.Packages = append(f.Packages, p)
	if f.OnFind != nil {
		f.OnFind(p)
	}
}

// cause returns an error's reason without its path, which differs from machine to machine.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// label makes a name or a version that a record may have out of whatever a package calls itself.
func label(text string) string {
	// The margin leaves room for the suffix of a distinct name.
	const longest = skill.MaxNameBytes - 16
	text = strings.Map(func(r rune) rune {
		if r == '*' || unicode.IsControl(r) {
			return '_'
		}
		return r
	}, strings.TrimSpace(text))
	return strings.TrimSpace(strings.ToValidUTF8(text[:min(len(text), longest)], ""))
}

// printable escapes a name that has control characters or is not UTF-8, and keeps such names apart.
func printable(name string) string {
	if utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl) {
		return name
	}
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

// stem returns a file's name without its folder and extension.
func stem(name string) string {
	name = path.Base(filepath.ToSlash(name))
	return strings.TrimSuffix(strings.TrimSuffix(name, path.Ext(name)), ".tar")
}
