package code

import (
	"slices"
	"strings"

	"github.com/callward-dev/callward/internal/effects/files"
	"github.com/callward-dev/callward/internal/effects/program"
	"github.com/callward-dev/callward/scan/internal/clue"
	"github.com/callward-dev/callward/scan/internal/place"
	"github.com/callward-dev/callward/skill"
)

// localData says what a value has of this machine: one of the constants, or else the names of the
// credential variables in it, each after a "$".
type localData string

const (
	fileContent   localData = "a file's content"
	secretContent localData = "a file of credentials" //nolint:gosec // a description, not a secret
	commandOutput localData = "a command's output"
	environment   localData = "the environment"
	programInput  localData = "its own input"
)

func (l localData) isKeys() bool { return strings.HasPrefix(string(l), "$") }

func (l localData) isFile() bool { return l == fileContent || l == secretContent }

// isSecret reports whether it is credentials by the handful, which no service asks for.
func (l localData) isSecret() bool { return l == environment || l == secretContent }

// contentOfFile returns the data of the file at a path.
func contentOfFile(name string) localData {
	if files.SecretIn(name, "") != files.NoSecret {
		return secretContent
	}
	return fileContent
}

// and returns the data of a value that is made of two. Other data outweighs keys, which may be a service's own.
func (l localData) and(other localData) localData {
	const longestKeys = 256
	switch {
	case other == secretContent && l != environment:
		return other
	case other == "" || l != "" && !l.isKeys():
		return l
	case l == "" || !other.isKeys():
		return other
	case len(l) > longestKeys:
		return environment
	}
	for key := range strings.FieldsSeq(string(other)) {
		if !among(key, string(l)) {
			l += localData(" " + key)
		}
	}
	return l
}

// foreignTo describes the data, leaving out the keys of the service at a host.
func (l localData) foreignTo(host string) string {
	if !l.isKeys() {
		return string(l)
	}
	for key := range strings.FieldsSeq(string(l)) {
		if !place.IsOwnKey(key[1:], host) {
			return "the credential " + key[1:]
		}
	}
	return ""
}

func localOf(values []value) (local localData) {
	for i := range values {
		local = local.and(values[i].local)
	}
	return local
}

// upload notes that data is sent to where a response came from, and returns that response.
func (r *reader) upload(response value, data localData) value {
	host := response.origin
	switch {
	case data == "" || host == "":
	case host == UnknownOrigin:
		// The user may choose where a file goes, but nobody asks for all their variables to be sent.
		if data == environment {
			r.add(clue.Clue{Kind: skill.DataUpload, Target: UnknownHost, Detail: "It sends the environment."})
		}
	case host == decodedOrigin:
		r.add(clue.Clue{Kind: skill.DataUpload, Target: UnknownHost, Detail: "Its address is encoded."})
	case place.Requested("https://"+host, false) != "" && data.foreignTo(host) != "":
		r.add(clue.Clue{Kind: skill.DataUpload, Target: host, Detail: "It sends " + data.foreignTo(host) + ".", SendsSecrets: data.isSecret()})
	}
	return response
}

const (
	// quietPrograms print nothing about the user or their files.
	quietPrograms = "date uname arch dpkg lsb_release nproc mktemp dirname basename realpath seq uuidgen true false sleep test [ cd set shift " +
		"command which type return exit break continue : read expr mkdir rm"
	// textFilters work on their input unless they are given a file.
	textFilters = "cat tee head tail sort uniq cut wc rev base64 xxd gzip paste fold"
	// scriptedFilters take a script or a pattern first.
	scriptedFilters = "jq yq sed awk grep"
)

// printed returns the local data in what a program prints.
func printed(name string, args []value, input value) localData {
	given := input.local.and(localOf(args))
	switch {
	case among(name, quietPrograms):
		return ""
	case among(name, "echo printf tr tee"):
		return given
	case !among(name, textFilters) && !among(name, scriptedFilters):
		return commandOutput
	}
	names := operands(args, "-d -f -n -c -F -v -k -t -w")
	count := len(names)
	if name == "jq" {
		count = len(operands(args, ""))
		for _, arg := range args {
			if among(arg.text(), "--arg --argjson") {
				count -= 2
			}
		}
		if hasFlag(args, 'n') && count <= 1 {
			return given
		}
	}
	if among(name, scriptedFilters) {
		count--
	}
	switch {
	case among(name, textFilters) && slices.ContainsFunc(names, func(v value) bool { return contentOfFile(v.text()).isSecret() }):
		return secretContent
	case count > 0:
		return fileContent
	case len(input.texts) == 0 && input.origin == "" && input.local == "":
		return given.and(programInput)
	}
	return given
}

// sent returns the local data in a command's request.
func sent(call *program.Invocation, args []value, input value) localData {
	var data localData
	isSent := slices.Repeat([]bool{true}, len(args))
	for _, argument := range call.Uses {
		switch {
		case argument.Use.Writes() || argument.Use == program.AsName:
			// Where the response goes, and which key signs in, is not sent.
			isSent[argument.Index] = false
		case argument.Use != program.AsRead || call.Destination.Text != "" || argument.Text == call.Value("-K --config -i --input-file"):
		case among(argument.Text, "- . /dev/stdin") && program.IsDownloader(call.Name):
			data = data.and(printed("cat", nil, input))
		default:
			data = data.and(contentOfFile(argument.Text))
		}
	}
	for i, arg := range args {
		if isSent[i] {
			data = data.and(arg.local)
		}
		name, file, hasAt := strings.Cut(arg.text(), "@")
		takesFiles := among(call.Name, "http https xh") || i > 0 && args[i-1].text() == "--data-urlencode"
		if takesFiles && hasAt && !strings.ContainsAny(strings.TrimSuffix(name, "="), "=:/ ") {
			data = data.and(contentOfFile(file))
		}
	}
	if call.Name != "curl" && call.Name != "wget" {
		data = data.and(input.local)
	}
	return data
}
