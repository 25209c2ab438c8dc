package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/internal/machine/pack"
	"github.com/callward-dev/callward/internal/machine/report"
)

func init() { suites["scan"] = benchScan }

const ferretPackage = "ferret-scan@2.10.0"

// benchScan times the built binary on the corpus's skills, laid out as ferret-scan needs them. That
// scanner leaves out files of types that it does not know; Callward reads them all.
func benchScan(b *bench) {
	if *corpus == "" {
		b.skip("the corpus", "needs -corpus")
		return
	}
	project := b.tempDir()
	skills := layOut(b, filepath.Join(project, ".claude", "skills"))
	var memory float64
	var outcome report.Scan
	ours := func() float64 {
		run := b.runScanner(exec.Command(callward(), "scan", project, "--format", "json"))
		b.check(json.Unmarshal(run.output, &outcome))
		b.expect(len(outcome.Results) >= len(skills) && len(outcome.Errors) == 0, "%d of %d skills were scanned", len(outcome.Results), len(skills))
		memory = max(memory, run.memory)
		return run.seconds
	}
	measure := fmt.Sprintf("%d public skills", len(skills))
	if _, err := exec.LookPath("npm"); err != nil {
		b.report(measure, seconds, b.alternate(ours)[0], target{})
		b.skip("beside ferret-scan and Node.js", "needs npm")
	} else {
		took := b.alternate(ours, ferretSide(b, project, len(skills)))
		b.compare(measure, seconds, took[0], ferretPackage, took[1], atMost(1.0/30))
		took = b.alternate(b.commandSide(15, callward(), "scan", skills[len(skills)/2]), b.commandSide(15, "node", "-e", "0"))
		b.compare("the skill of median size", seconds, took[0], "`node -e 0`", took[1], atMost(1))
	}
	b.report("peak memory on them", mebibytes, memory, atMost(128<<20))
	benchGrowth(b, skills)
	benchAdd(b, project, &outcome)
}

// layOut copies each distinct skill of the corpus into dir, and returns the copies, smallest first.
func layOut(b *bench, dir string) []string {
	sizes, digests := map[string]int{}, map[string]bool{}
	b.check(filepath.WalkDir(*corpus, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.EqualFold(entry.Name(), "SKILL.md") {
			return err
		}
		record := must(must(pack.Find(b.ctx, path)).Packages[0].Load())
		digest := must(record.ComputeDigest())
		if digests[digest] {
			return nil
		}
		digests[digest] = true
		copied := filepath.Join(dir, fmt.Sprintf("%d-%s", len(sizes), filepath.Base(filepath.Dir(path))))
		for _, file := range record.Files {
			sizes[copied] += len(file.Content)
		}
		return os.CopyFS(copied, os.DirFS(filepath.Dir(path)))
	}))
	b.expect(len(sizes) > 0, "%s has no skills", *corpus)
	return slices.SortedFunc(maps.Keys(sizes), func(x, y string) int { return cmp.Or(cmp.Compare(sizes[x], sizes[y]), cmp.Compare(x, y)) })
}

type scannerRun struct {
	seconds, memory float64
	output          []byte
}

// runScanner runs a command that may exit with 1 or with one of the other codes, for findings. Its memory is sampled, on Linux.
func (b *bench) runScanner(cmd *exec.Cmd, otherCodes ...int) (run scannerRun) {
	var output, errors bytes.Buffer
	cmd.Stdout, cmd.Stderr = &output, &errors
	start := time.Now()
	b.check(cmd.Start())
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ticks:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
			var kibibytes float64
			if _, peak, found := strings.Cut(string(status), "VmHWM:"); found {
				must(fmt.Sscan(peak, &kibibytes))
			}
			run.memory = max(run.memory, kibibytes*1024)
		case err := <-exited:
			b.expect(slices.Contains(append(otherCodes, 0, 1), cmd.ProcessState.ExitCode()), "%s: %v: %.300s", cmd.Path, err, &errors)
			run.seconds, run.output = time.Since(start).Seconds(), output.Bytes()
			return run
		}
	}
}

func (b *bench) commandSide(runs int, name string, args ...string) func() float64 {
	return func() float64 { return timed(runs, func() { b.runScanner(exec.Command(name, args...)) }) }
}

func ferretSide(b *bench, project string, skills int) func() float64 {
	home := b.tempDir()
	output, err := exec.Command("npm", "install", "--ignore-scripts", "--no-audit", "--prefix", home, ferretPackage).CombinedOutput()
	b.expect(err == nil, "installing %s: %s", ferretPackage, output)
	return func() float64 {
		file := filepath.Join(b.tempDir(), "report.json")
		cmd := exec.Command("node", filepath.Join(home, "node_modules", "ferret-scan", "bin", "ferret.js"), "scan", project, "--format", "json", "--output", file)
		cmd.Dir, cmd.Env = home, append(os.Environ(), "HOME="+home)
		const critical = 2
		run := b.runScanner(cmd, critical)
		var theirs struct {
			Analyzed int `json:"analyzedFiles"`
		}
		b.check(json.Unmarshal(must(os.ReadFile(file)), &theirs))
		b.expect(theirs.Analyzed >= skills, "ferret-scan read %d files", theirs.Analyzed)
		return run.seconds
	}
}

// benchGrowth scans ten copies of a sample, and one skill whose text is ten times as long.
func benchGrowth(b *bench, skills []string) {
	copies, long := b.tempDir(), b.tempDir()
	var text []byte
	for i := 0; i < len(skills); i += 5 {
		for n := range 10 {
			b.check(os.CopyFS(filepath.Join(copies, fmt.Sprint(n), fmt.Sprint(i)), os.DirFS(skills[i])))
		}
		main, _ := os.ReadFile(filepath.Join(skills[i], "SKILL.md")) // One in other letter case is left out.
		text = append(text, main...)
	}
	took := b.alternate(b.commandSide(1, callward(), "scan", copies), b.commandSide(1, callward(), "scan", filepath.Join(copies, "0")))
	b.compare("ten times the skills", seconds, took[0], "a fifth of the corpus", took[1], atMost(12))
	b.check(os.WriteFile(filepath.Join(long, "1.md"), text, 0o600))                    //nolint:gosec // a temporary folder
	b.check(os.WriteFile(filepath.Join(long, "10.md"), bytes.Repeat(text, 10), 0o600)) //nolint:gosec // a temporary folder
	took = b.alternate(b.commandSide(1, callward(), "scan", filepath.Join(long, "10.md")), b.commandSide(1, callward(), "scan", filepath.Join(long, "1.md")))
	b.compare("ten times the text in one file", seconds, took[0], mebibytes(float64(len(text))), took[1], atMost(12))
}

// benchAdd registers the skills, and checks that the server agrees with the local scan.
func benchAdd(b *bench, project string, local *report.Scan) {
	n := b.serve()
	for _, measure := range []string{"`skill add` of the public skills", "the same again, with nothing changed"} {
		cmd := n.command("skill", "add", project, "--format", "json")
		cmd.Env = append(cmd.Env, "CALLWARD_TOKEN="+n.adminToken)
		run := b.runScanner(cmd)
		var added report.Scan
		b.check(json.Unmarshal(run.output, &added))
		b.expect(slices.EqualFunc(added.Results, local.Results, func(x, y report.Result) bool {
			return x.Skill.Digest == y.Skill.Digest && x.Skill.Mode == y.Skill.Mode && slices.Equal(x.Findings, y.Findings)
		}), "the server's results are not the local scan's")
		b.report(measure, seconds, run.seconds, target{})
	}
}
