package code

import (
	"slices"
	"strings"
)

const (
	// wrappers run the command that follows their own options.
	wrappers = "sudo doas env command builtin exec nohup time nice ionice timeout stdbuf setsid xargs busybox watch $"
	// runners are wrappers when "run" follows.
	runners = "uv poetry pipenv pdm pixi conda mamba micromamba"
)

// unwrap drops the wrappers in front of a command, with their options.
func unwrap(args []value, input value) ([]value, value) {
	for len(args) > 0 {
		wrapper := programName(args[0].text())
		if among(wrapper, runners) && len(args) > 2 && args[1].text() == "run" {
			args = args[1:]
		} else if !among(wrapper, wrappers) {
			break
		}
		for args = args[1:]; len(args) > 0; args = args[1:] {
			word := args[0].text()
			if wrapper == "command" && (word == "-v" || word == "-V") {
				return nil, input
			}
			if among(word, valuedOptions(wrapper)) && len(args) > 1 {
				args = args[1:]
			} else if word != "" && !strings.ContainsAny(word[:1], "-0123456789") && !strings.Contains(word, "=") {
				break
			}
		}
		if wrapper == "xargs" && len(args) > 0 && len(args) < mostDepth {
			args, input = withInput(args, input), value{}
		}
	}
	return args, input
}

// valuedOptions lists the options of a wrapper whose value could be taken for the command.
func valuedOptions(wrapper string) string {
	switch {
	case wrapper == "timeout":
		return "-s --signal"
	case wrapper == "env":
		return "-u --unset -C --chdir"
	case wrapper == "xargs":
		return "-I -a -d -E"
	case wrapper == "exec":
		return "-a"
	case wrapper == "time":
		return "-f -o"
	case among(wrapper, "sudo doas"):
		return "-u --user -g --group -p -D --chdir"
	case among(wrapper, runners):
		return "--with --with-requirements --with-editable --project --directory --package --extra --group --env-file " +
			"--python -p --prefix -n --name -e --environment"
	}
	return ""
}

// withInput returns the command that xargs runs: its input stands for {}, or else comes last.
func withInput(args []value, input value) []value {
	args = slices.Clone(args)
	if at := slices.IndexFunc(args, func(arg value) bool { return arg.text() == "{}" }); at > 0 {
		args[at] = input
		return args
	}
	return append(args, input)
}

// wrappedRequest returns the request among the arguments of any other command, as in "retry 3 curl URL".
// It takes an address to tell that from a list of programs' names.
func wrappedRequest(args []value) []value {
	at := slices.IndexFunc(args, func(arg value) bool { return among(arg.text(), "curl wget ssh scp sftp rsync") })
	if at < 0 || hasWord(args[:at], "install") || !slices.ContainsFunc(args[at+1:], func(arg value) bool {
		return strings.Contains(arg.text(), "://") || strings.Index(arg.text(), "@") > 0
	}) {
		return nil
	}
	return args[at:]
}
