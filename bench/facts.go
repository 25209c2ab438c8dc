package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func init() { suites["facts"] = benchFacts }

// benchFacts times the hook on calls that need a fact: in a tiny repository, with the files of real ones
// added to it, and with 20,000.
func benchFacts(b *bench) {
	b.timeFacts(b.developer(), "11 files")
	for _, sample := range b.ordinaryCheckouts() {
		d := b.developer()
		b.check(os.CopyFS(filepath.Join(d.Project, "lib"), os.DirFS(sample.dir)))
		b.check(os.RemoveAll(filepath.Join(d.Project, "lib", ".git")))
		d.commit("lib")
		b.timeFacts(d, fmt.Sprintf("the %d files of %s", sample.files, filepath.Base(sample.dir)))
	}
	d := b.developer()
	for i := range 20_000 {
		folder := filepath.Join(d.Project, "lib", fmt.Sprint(i/20))
		b.check(os.MkdirAll(folder, 0o700))
		b.check(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".js")), fmt.Append(nil, i), 0o600))
	}
	d.commit("lib")
	b.timeFacts(d, "20,000 files")
}

type checkout struct {
	dir   string
	files int
}

// ordinaryCheckouts returns those of the corpus at the three quartiles of size.
func (b *bench) ordinaryCheckouts() []checkout {
	if *corpus == "" {
		b.skip("hook run among the files of real repositories", "needs -corpus")
		return nil
	}
	var all []checkout
	for _, entry := range must(os.ReadDir(*corpus)) {
		c := checkout{dir: filepath.Join(*corpus, entry.Name())}
		b.check(filepath.WalkDir(c.dir, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				c.files++
			}
			return err
		}))
		if entry.IsDir() {
			all = append(all, c)
		}
	}
	b.expect(len(all) > 0, "%s has no checkouts", *corpus)
	slices.SortStableFunc(all, func(a, b checkout) int { return a.files - b.files })
	return slices.Compact([]checkout{all[len(all)/4], all[len(all)/2], all[len(all)*3/4]})
}

func (d developer) commit(folder string) {
	time.Sleep(time.Second) // Git reads again each file that is as new as its index.
	d.b.check(d.Git(d.Project, "add", folder))
	d.b.check(d.Git(d.Project, "-c", "gc.auto=0", "commit", "--quiet", "-m", folder, folder))
}

func (b *bench) timeFacts(d developer, size string) {
	side := func(line string, isHeld bool) func() {
		return func() {
			reason := d.hook("facts", line)
			b.expect(isHeld == (reason != "") && !strings.Contains(reason, "could not look"), "%s: %s", line, reason)
		}
	}
	lines := []string{"git reset --hard", "git clean -fd", "rm -rf docs"}
	medians := b.interleave(20, side(lines[0], true), side(lines[1], true), side(lines[2], false), func() { b.check(d.Git(d.Project, "status")) })
	for i, line := range lines {
		b.compare(fmt.Sprintf("hook run, `%s` among %s", line, size), seconds, medians[i], "git status", medians[len(lines)], atMost(3))
	}
}
