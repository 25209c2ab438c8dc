package code

import (
	"path"
	"slices"
	"strings"
)

// curlValued are the options of curl and wget whose value is no address to request.
const curlValued = "-H --header -d --data --data-raw --data-binary --data-urlencode --json -F --form -o --output -X --request " +
	"-u --user -A --user-agent -e --referer -b --cookie -w --write-out -T --upload-file -m --max-time --connect-timeout " +
	"--retry --cacert --cert --key -D -P --post-data --post-file --output-document"

// fetch notes the requests that a command makes, and returns the response.
func (s *shell) fetch(name string, args []value) (response value, isRequest bool) {
	var addresses []value
	switch {
	case among(name, "curl wget http https xh aria2c fetch iwr irm invoke-webrequest invoke-restmethod"):
		addresses = append(operands(args, curlValued), optionValues(args, "--url")...)
	case among(name, "nc ncat netcat telnet ftp sftp ssh dig nslookup"):
		addresses = operands(args, "-i -o -p -l -L -R -F -e -c -w -P")
		addresses = addresses[:min(len(addresses), 1)]
	case among(name, "scp rsync"):
		addresses = slices.DeleteFunc(operands(args, "-i -o -e -P"), func(arg value) bool { return !strings.Contains(arg.text(), ":") })
	case name == "git" || among(name, installers):
		s.install(name, args)
		fallthrough
	default:
		return value{}, false
	}
	response.origin = UnknownOrigin
	for _, address := range addresses {
		if origin := s.request(address, true).origin; response.origin == UnknownOrigin {
			response.origin = origin
		}
	}
	s.save(name, args, addresses, response)
	return response, true
}

// save notes the files that curl or wget writes a response to.
func (s *shell) save(name string, args, addresses []value, response value) {
	if name != "curl" && name != "wget" {
		return
	}
	files := optionValues(args, "-o --output --output-dir")
	if name == "wget" {
		files = optionValues(args, "-O --output-document -P")
	}
	if name == "wget" && len(files) == 0 || name == "curl" && hasFlag(args, 'O') {
		for _, address := range addresses {
			files = append(files, address.mapTexts(path.Base))
		}
	}
	for _, file := range files {
		s.write(file, response)
	}
}

// install notes the requests of git and of package managers.
func (s *shell) install(name string, args []value) {
	isRemoteVerb := func(arg value) bool { return among(arg.text(), "clone fetch pull push remote ls-remote submodule") }
	addresses := operands(args, "")
	switch {
	case name == "git" && !slices.ContainsFunc(args, isRemoteVerb):
		return
	case among(name, "npx bunx uvx") && !slices.ContainsFunc(args, func(arg value) bool { return strings.HasPrefix(arg.text(), "mcp-remote") }):
		// What follows the package's name is for the package to make sense of.
		addresses = addresses[:min(len(addresses), 1)]
	}
	for _, address := range append(addresses, optionValues(args, "--index-url --extra-index-url --registry --from")...) {
		s.request(address, false)
	}
}
