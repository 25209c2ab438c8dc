package code

import (
	"strings"

	"github.com/callward-dev/callward/scan/internal/place"
	"github.com/callward-dev/callward/skill"
)

func interpreterNamed(name string) Language {
	switch {
	case among(name, "sh bash zsh ksh dash ash fish csh tcsh su source ."):
		return Shell
	case among(name, "iex invoke-expression"):
		return PowerShell
	case among(strings.TrimRight(name, "0123456789."), "python pypy py node nodejs deno bun tsx ts-node pwsh powershell cmd ruby perl php lua rscript osascript"):
		return Named(name)
	}
	return ""
}

// interpreter reads the code that an interpreter is given: in an option, in a file or as its input.
func (s *shell) interpreter(language Language, args []value, input value) {
	for i, arg := range args {
		word := strings.ToLower(arg.text())
		switch {
		case isCodeOption(language, word) && i+1 < len(args):
			source := args[i+1]
			if language == PowerShell || language == Batch {
				source = s.concat(" ", args[i+1:]...)
			}
			if language == PowerShell && strings.HasPrefix(word, "-e") {
				source = s.decode(args[i+1], false).mapTexts(func(text string) string { return strings.ReplaceAll(text, "\x00", "") })
			}
			outer := s.stdin
			s.stdin = value{origin: input.origin}
			s.interpret(language, source)
			s.stdin = outer
			return
		case word == "-m" && language == Python:
			if i+1 < len(args) {
				s.fetch(args[i+1].text(), args[i+2:])
			}
			return
		case among(word, "- -s /dev/stdin") || arg.name == pipeName:
			s.interpret(language, input)
			return
		case !strings.HasPrefix(word, "-") && !among(word, "run pipefail bypass"):
			if place.IsURL(word) {
				s.note(skill.RemoteExec, s.request(arg, false).origin)
			}
			s.execute(language, arg)
			return
		}
	}
	s.interpret(language, input)
}

func isCodeOption(language Language, option string) bool {
	switch language {
	case Shell, Python:
		return len(option) > 1 && len(option) < 6 && option[0] == '-' && option[1] != '-' && strings.HasSuffix(option, "c")
	case PowerShell:
		return among(option, "-c -command -e -ec -enc -encodedcommand")
	case Batch:
		return among(option, "/c /k")
	}
	return among(option, "-e -p --eval --print eval -ne -pe -le") || option == "-r" && language == Slashed
}
