package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/syntax"
)

// step is a file to save, or else a command with what it should print and exit with.
type step struct {
	line               int
	file, text, output string
	exit               int
}

var (
	placeholder = regexp.MustCompile(`<[A-Z][A-Z0-9_]*>`)
	fileInfo    = regexp.MustCompile(`\bfile=(\S+)`)
	skipInfo    = regexp.MustCompile(`^console skip="[^"]+"$`)
	exitComment = regexp.MustCompile(`# exit (\d+)`)
)

func parsePage(source []byte) (steps []step, err error) {
	err = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Type() != ast.TypeBlock || node.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		body := string(node.Lines().Value(source))
		line := 1 + bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))
		if setup, ok := strings.CutPrefix(body, "<!-- setup"); ok && node.Kind() == ast.KindHTMLBlock {
			steps = append(steps, step{line: line, text: strings.TrimSuffix(strings.TrimSpace(setup), "-->")})
		}
		block, ok := node.(*ast.FencedCodeBlock)
		if !ok || block.Info == nil {
			return ast.WalkContinue, nil
		}
		info := string(block.Info.Value(source))
		if name := fileInfo.FindStringSubmatch(info); name != nil {
			steps = append(steps, step{line: line, file: name[1], text: body})
		} else if strings.HasPrefix(info, "console") && !skipInfo.MatchString(info) {
			if info != "console" || !strings.HasPrefix(body, "$ ") {
				return ast.WalkStop, fmt.Errorf(`line %d: a console block starts with "$ ", or has skip="the reason"`, line)
			}
			steps = append(steps, parseSession(line, body)...)
		}
		return ast.WalkContinue, nil
	})
	return steps, err
}

func parseSession(firstLine int, body string) (steps []step) {
	continues := false
	for i, line := range slices.Collect(strings.Lines(body)) {
		if command, starts := strings.CutPrefix(line, "$ "); starts && !continues {
			steps, line, continues = append(steps, step{line: firstLine + i}), command, true
		}
		last := &steps[len(steps)-1]
		if !continues {
			last.output += line
			continue
		}
		last.text += line
		if code := exitComment.FindStringSubmatch(line); code != nil {
			last.exit, _ = strconv.Atoi(code[1])
		}
		// Of the parser's dialects, only this one minds a here-document that is still open.
		_, err := syntax.NewParser(syntax.Variant(syntax.LangMirBSDKorn)).Parse(strings.NewReader(placeholder.ReplaceAllString(last.text, "word")), "")
		continues = syntax.IsIncomplete(err) || strings.HasSuffix(line, "\\\n")
	}
	return steps
}

func parseShell(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command), "")
}

// matchOutput returns the first shown line that the output lacks, and notes the words behind placeholders.
func matchOutput(shown, output string, words map[string]string) (missed string) {
	rest := strings.Split(output, "\n")
	for line := range strings.Lines(shown) {
		if squeeze(line) == "" || squeeze(line) == "..." {
			continue
		}
		pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(line)), `\.\.\.`, ".*")
		wanted := regexp.MustCompile("^" + placeholder.ReplaceAllLiteralString(pattern, `(\S+)`) + "$")
		at := slices.IndexFunc(rest, func(printed string) bool { return wanted.MatchString(squeeze(printed)) })
		if at < 0 {
			return strings.TrimSpace(line)
		}
		for i, name := range placeholder.FindAllString(line, -1) {
			words[name] = wanted.FindStringSubmatch(squeeze(rest[at]))[i+1]
		}
		rest = rest[at+1:]
	}
	return ""
}

func squeeze(line string) string { return strings.Join(strings.Fields(line), " ") }

func TestPagesAreReadAsSteps(t *testing.T) {
	page := "<!-- setup mkdir a -->\n\n<!-- setup\nmkdir b\n-->\n\n```json file=a.json\n{}\n```\n\n```console skip=\"slow\"\n$ never\n```\n\n" +
		"```console\n$ cat <<EOF\n$ 5\nEOF\n$ one \\\n  <ID>  # exit 3\nheld\n```\n"
	want := []step{
		{line: 1, text: "mkdir a "},
		{line: 3, text: "mkdir b"},
		{line: 8, file: "a.json", text: "{}\n"},
		{line: 16, text: "cat <<EOF\n$ 5\nEOF\n"},
		{line: 19, text: "one \\\n  <ID>  # exit 3\n", output: "held\n", exit: 3},
	}
	if got, err := parsePage([]byte(page)); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
	if _, err := parsePage([]byte("```console skip\n$ x\n```\n")); err == nil {
		t.Error("a block was skipped without a reason")
	}
}

func TestShownOutputIsMatchedLoosely(t *testing.T) {
	const output = "a   1\nid 42 made\nz\n"
	words := map[string]string{}
	for shown, missed := range map[string]string{"a 1\n...\nz": "", "id <ID> ...": "", "z\na 1": "a 1", "id": "id", "a 2": "a 2"} {
		if got := matchOutput(shown, output, words); got != missed {
			t.Errorf("%q: missed %q, want %q", shown, got, missed)
		}
	}
	if words["<ID>"] != "42" {
		t.Errorf("words are %v", words)
	}
}
