package code

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/callward-dev/callward/scan/internal/clue"
	"github.com/callward-dev/callward/scan/internal/place"
	"github.com/callward-dev/callward/skill"
)

// request notes a request to an address, which may be a bare host if bare is set, and returns the response.
func (r *reader) request(address value, bare bool) value { return r.post(address, bare, "") }

// post notes a request that carries data besides its address.
func (r *reader) post(address value, bare bool, data localData) value {
	origin := ""
	for _, text := range address.texts {
		text = text[:min(len(text), longestJoin)]
		host := place.Requested(text, bare)
		for _, reading := range place.Readings(text) {
			reached := place.Requested(reading, bare)
			r.add(clue.Clue{Kind: skill.NetworkEgress, Target: reached, Account: place.Account(reached, reading), Hidden: address.origin == decodedOrigin})
			r.upload(value{origin: reached}, address.local.and(data))
		}
		if host == "" && strings.Contains(text, "://") {
			host = place.Host(text)
		}
		origin = cmp.Or(origin, host)
	}
	r.HasAddress = r.HasAddress || origin != "" && !place.IsLoopback(origin) || address.origin == decodedOrigin
	r.peer = cmp.Or(origin, UnknownOrigin)
	switch {
	case origin != "":
	case address.origin == decodedOrigin:
		r.upload(address, data)
	default:
		r.upload(value{origin: UnknownOrigin}, data)
	}
	return value{origin: r.peer}
}

// change notes a change to a path. Where the user chooses the path, its default counts only if the
// change does harm there.
func (r *reader) change(file value, change place.Change) {
	for _, text := range file.texts {
		how := change
		if file.fallback && change == place.RemoveFolder && !place.IsTopFolder(text) {
			how = place.RemoveFile
		}
		if kind, shown := place.Changed(text, how); kind == skill.FSWriteUnsafe || kind != "" && !file.fallback {
			r.add(clue.Clue{Kind: kind, Target: shown, MakesFolder: how == place.MakeFolder})
		}
	}
}

// write notes that content is written to a file.
func (r *reader) write(file, content value) {
	r.change(file, place.Write)
	r.remember(file, content)
}

// remember keeps what is known of a file's content, for the code that reads or runs it.
func (r *reader) remember(file, content value) {
	for _, text := range file.texts {
		if name := path.Base(text); (content.origin != "" || len(content.texts) > 0) && strings.Trim(name, hole+"./-") != "" && !strings.HasPrefix(text, "/dev/") {
			if r.written.merge(name, content.flat()) && content.leadsSomewhere() {
				r.downloads++
			}
		}
	}
}

// open notes that a file is read, and returns its content.
func (r *reader) open(file value) value {
	content := value{local: fileContent}
	r.opened++
	for _, text := range file.texts {
		if strings.ContainsAny(text, "./") {
			r.Reads = withPath(r.Reads, text)
		}
		if store := place.Credential(text); store != "" {
			r.readCredentials(store)
		}
		if !r.written.isUnneeded() {
			content = either(content, r.written.get(path.Base(text)))
		}
	}
	return content
}

func (r *reader) readCredentials(store string) {
	r.note(skill.CredentialAccess, store)
	r.grant(skill.CapSecrets)
}

// environment notes that a variable of the environment is read, and returns what is known of it.
func (r *reader) environment(name string) value {
	if place.IsSecretName(name) {
		r.grant(skill.CapSecrets)
		return value{local: localData("$" + name)}
	}
	if name == "HOME" || name == "USERPROFILE" {
		return literal("~")
	}
	return value{}
}

// interpret notes that text is run as code, and reads as much of it as is known.
func (r *reader) interpret(language Language, source value) {
	// A command that only has a downloaded word among its arguments runs no downloaded code.
	isCommand := language == Shell && source.origin != decodedOrigin && !slices.ContainsFunc(source.orHole(), startsUnknown)
	if !isCommand {
		r.note(skill.RemoteExec, source.origin)
		r.RunsData = r.RunsData || source.local.isFile() || source.local == commandOutput
		if source.local.isFile() {
			r.contentRunAs = language
		}
	}
	if r.nesting >= mostNesting {
		r.giveUp()
		return
	}
	r.nesting++
	for _, text := range source.texts {
		if text != hole && r.spend(len(text)+64) {
			r.read(language, text)
		}
	}
	r.nesting--
}

func startsUnknown(command string) bool {
	before, _, found := strings.Cut(command, hole)
	before = strings.TrimRight(before, " \t")
	return found && (before == "" || strings.ContainsAny(before[len(before)-1:], ";&|\n"))
}

// execute notes that a file is run.
func (r *reader) execute(language Language, file value) {
	if content := r.open(file); content.origin != "" {
		r.note(skill.RemoteExec, content.origin)
	} else if len(content.texts) > 0 {
		r.interpret(cmp.Or(language, OfFile(file.text(), content.text()), Shell), content)
	}
	for _, text := range file.orHole() {
		r.run(language, text)
	}
}

func (r *reader) run(language Language, name string) {
	if r.Runs == nil {
		r.Runs = map[string]Language{}
	}
	r.Runs[name] = cmp.Or(language, r.Runs[name])
}

var standardBase64 = replacer("-", "+", "_", "/", "=", "")

// decode returns what base64 or hexadecimal text stands for.
func (r *reader) decode(encoded value, isHex bool) value {
	decoded := encoded.mapTexts(func(text string) string {
		if !r.spend(len(text)) {
			return hole
		}
		text = strings.Join(strings.Fields(text), "")
		data, err := hex.DecodeString(text)
		if !isHex {
			data, err = base64.RawStdEncoding.DecodeString(standardBase64().Replace(text))
		}
		if err != nil {
			return hole
		}
		return string(data)
	})
	decoded.origin = cmp.Or(encoded.origin, decodedOrigin)
	return decoded
}

func reversed(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}
