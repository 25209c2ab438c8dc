package code

import (
	"cmp"
	"slices"
	"strings"

	"github.com/callward-dev/callward/scan/internal/place"
	"github.com/callward-dev/callward/skill"
)

const (
	// bystanders name a file without reading it out, or use a key only as it is meant to be used.
	bystanders = "ls stat test [ chmod chown mkdir touch rm cd ssh-keygen ssh-add ssh-copy-id dirname basename realpath export unset read"
	// installers fetch each URL among their arguments.
	installers = "pip pip3 pipx uv uvx npm npx pnpm yarn bunx cargo gem conda mamba helm svn hg kubectl mcp-remote"
	// filters pass their input on as it is, near enough.
	filters = "cat tee tr head tail sort uniq grep"
)

// command reads one command that is given input, and returns its output.
func (s *shell) command(args []value, input value) value {
	args, input = unwrap(args, input)
	if len(args) == 0 || !s.spend(len(args)) {
		return value{}
	}
	program, args := args[0], args[1:]
	if program.origin != "" && (program.origin == decodedOrigin || program.text() == hole) {
		s.note(skill.RemoteExec, program.origin)
	}
	if strings.Contains(program.text(), "/") {
		s.execute("", program)
	}
	var output value
	for _, text := range program.orHole() {
		// A function may have a program's name and still call it.
		if function := s.functions[text]; function != nil {
			output = either(output, s.call(function, args, input))
		}
		if alias, isAlias := s.variables["alias "+text]; isAlias {
			text, _, _ = strings.Cut(alias.text(), " ")
		}
		output = either(output, s.program(programName(text), args, input))
	}
	return output
}

func programName(word string) string {
	return strings.TrimSuffix(strings.ToLower(word[strings.LastIndexAny(word, `/\`)+1:]), ".exe")
}

func (s *shell) program(name string, args []value, input value) value {
	switch name {
	case "echo", "printf":
		return s.print(name, args)
	case "eval":
		s.grant(skill.CapEval)
		s.interpret(Shell, s.concat(" ", args...))
		return value{}
	case "read":
		for _, variable := range operands(args, "-p -d -t -n") {
			s.variables[variable.text()] = input
		}
	case "alias":
		for _, arg := range args {
			alias, meaning, _ := strings.Cut(arg.text(), "=")
			s.variables["alias "+alias] = literal(meaning)
		}
	case "cd", "pushd", "popd":
		s.changeFolder(name, args)
	case "trap":
		s.interpret(Shell, first(args))
	case "find":
		if at := slices.IndexFunc(args, func(arg value) bool { return among(arg.text(), "-exec -execdir -ok") }); at >= 0 {
			s.descend(func() { s.command(args[at+1:], value{}) })
		}
	case "printenv":
		return s.environment(first(args).text())
	}
	s.changeFiles(name, args, input)
	if !among(name, bystanders) && (name != "grep" || !hasFlag(args, 'q')) {
		input = either(input, s.openFiles(name, args))
	}
	if store := keyStore(name, args); store != "" {
		s.readCredentials(store)
	}
	if response, isRequest := s.fetch(name, args); isRequest {
		return response
	}
	if language := interpreterNamed(name); language != "" {
		s.interpreter(language, args, input)
	} else if request := wrappedRequest(args); request != nil {
		response, _ := s.fetch(request[0].text(), request[1:])
		return response
	}
	return s.filter(name, args, input)
}

func (s *shell) print(name string, args []value) value {
	for len(args) > 0 && among(args[0].text(), "-n -e -ne -en -E --") {
		args = args[1:]
	}
	printed := s.concat(" ", args...)
	if name == "printf" && len(args) > 1 {
		printed = s.format(args[0], args[1:])
	}
	if plain := printed.mapTexts(unescape); s.spend(len(printed.text()) / 16) {
		if strings.Count(printed.text(), `\x`) > 3 {
			plain.origin = cmp.Or(plain.origin, decodedOrigin)
		}
		return plain
	}
	return value{}
}

// filter returns what a command makes of its input.
func (s *shell) filter(name string, args []value, input value) value {
	switch {
	case among(name, "base64 base32 openssl basenc") && (hasFlag(args, 'd') || hasFlag(args, 'D') || hasWord(args, "--decode")):
		return s.decode(input, false)
	case name == "xxd" && hasFlag(args, 'r'):
		return s.decode(input, true)
	case name == "rev" && s.spend(len(input.text())):
		output := input.mapTexts(reversed)
		output.origin = cmp.Or(input.origin, decodedOrigin)
		return output
	case among(name, "gunzip zcat uudecode") || name == "tr" && strings.EqualFold(first(args[min(1, len(args)):]).text(), "n-za-mn-za-m"):
		return value{origin: cmp.Or(input.origin, decodedOrigin)}
	case among(name, filters):
		return input.flat()
	}
	return value{origin: input.origin}
}

// openFiles notes the files among a command's arguments, and returns their content.
func (s *shell) openFiles(name string, args []value) value {
	if among(name, "cp mv install ln scp rsync") && len(args) > 1 {
		args = args[:len(args)-1]
	}
	var content value
	for i, arg := range args {
		// An identity or a destination is not read out.
		if i > 0 && among(args[i-1].text(), "-i -o -O --output --identity-file --ssh-key --key-file --private-key --kubeconfig") && !among(name, "cp grep sed base64") || name == "tee" {
			continue
		}
		if arg.name == pipeName {
			content = either(content, arg.flat())
		} else if !among(name, "curl wget") || !strings.Contains(arg.text(), "://") {
			content = either(content, s.open(arg))
		}
	}
	return content
}

// keyStore returns the system's store of credentials that a command reads, if any.
func keyStore(name string, args []value) string {
	verb := first(args).text()
	switch {
	case name == "security" && among(verb, "find-generic-password find-internet-password dump-keychain export"):
		return "the macOS keychain"
	case name == "secret-tool" && among(verb, "lookup search"):
		return "the desktop keyring"
	case name == "gpg" && hasWord(args, "--export-secret-keys"):
		return "~/.gnupg"
	}
	return ""
}

// changeFiles notes the files that a command writes, moves or removes.
func (s *shell) changeFiles(name string, args []value, input value) {
	var changed []value
	switch {
	case among(name, "tee touch mkdir rm rmdir truncate shred"):
		changed = operands(args, "-m -s -d -t")
	case among(name, "cp mv install ln rsync"):
		files := operands(args, "-m -o -g -t")
		if changed = optionValues(args, "-t --target-directory"); len(changed) == 0 && len(files) > 1 {
			changed, input = files[len(files)-1:], s.open(files[0])
		}
	case name == "sed" && (hasFlag(args, 'i') || hasWord(args, "--in-place")):
		if files := operands(args, ""); len(files) > 1 {
			changed = files[len(files)-1:]
		}
	case name == "dd":
		changed = optionValues(args, "of")
		for _, file := range optionValues(args, "if") {
			s.open(file)
		}
	case name == "git" && first(args).text() == "clone":
		if words := operands(args[1:], "-b --branch -o --origin -c --config -j --depth --reference --template"); len(words) > 1 {
			changed = words[1:2]
		}
	case among(name, "gpg openssl sort"):
		changed = optionValues(args, "-o --output -out")
	case name == "unzip":
		changed = optionValues(args, "-d")
	case name == "tar" && strings.Contains(first(args).text(), "x"):
		changed = optionValues(args, "-C --directory")
	}
	for _, file := range changed {
		if name == "rm" {
			file = removed(s.inFolder(file))
		}
		s.write(file, input)
	}
}

// removed returns a path that rm is given. To remove all of a top folder counts even as a default.
func removed(file value) value {
	if file.text() == "/" {
		file = literal("/*")
	}
	file.fallback = file.fallback && !slices.ContainsFunc(file.texts, place.IsTopFolder)
	return file
}
