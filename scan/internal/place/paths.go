package place

import (
	"iter"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/callward-dev/callward/scan/internal/needle"
)

// IsAbsolute reports whether a path starts at the root, a drive or the home folder.
func IsAbsolute(name string) bool {
	return name == "~" || len(name) > 1 && (name[0] == '/' || name[0] == '~' && (name[1] == '/' || name[1] == '\\')) ||
		len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/') && name[0]|0x20 >= 'a' && name[0]|0x20 <= 'z'
}

// UnsafeWrite returns the path, with * for what is unknown, if code that writes to it leaves /tmp.
// It returns "" for a relative path, a stream and a placeholder.
func UnsafeWrite(name string) string {
	if !IsAbsolute(name) || InTmp(name) || len(name) > 4096 || strings.Contains(name, "\n") {
		return ""
	}
	cleaned := path.Clean(name)
	for _, harmless := range [...]string{
		"/" + Hole, "/dev/null", "/dev/std", "/dev/tty", "/dev/fd/", "/dev/tcp/", "/dev/udp/", "/proc/self/fd/", "/private/tmp/",
		"/path/", "~/path/to/", "/absolute/path", "/abs/path", "/your/",
	} {
		if strings.HasPrefix(cleaned, harmless) {
			return ""
		}
	}
	return strings.ReplaceAll(name, Hole, "*")
}

const (
	systemPaths = "/etc/ /usr/ /bin/ /sbin/ /lib /boot/ /root/ /home/ /users/ /dev/ /proc/ /sys /var/spool/ /private/ /applications/ c:/windows/"
	// settingsPaths start the paths of shells', tools' and agents' settings, and of programs.
	settingsPaths = "~/.bash ~/.z ~/.profile ~/.oh-my ~/.ssh ~/.config/ ~/.git ~/.npmrc ~/.pip ~/.netrc ~/.aws ~/.kube ~/.docker ~/.gnupg ~/.vim " +
		"~/.claude ~/.codex ~/.cursor ~/.gemini ~/.copilot ~/.agents ~/.vscode ~/.codeium ~/.callward ~/.mcp " +
		"~/.local/bin/ ~/.local/lib/ ~/.cargo/ ~/bin/ ~/library/ ~/appdata/"
)

// TakesEffect reports whether a path belongs to the system or to a user's settings, as opposed to a
// folder for data.
func TakesEffect(name string) bool {
	name = path.Clean(strings.ToLower(strings.ReplaceAll(name, `\`, "/"))) + "/"
	startsWithAny := func(list string) bool {
		return slices.ContainsFunc(strings.Fields(list), func(start string) bool { return strings.HasPrefix(name, start) })
	}
	isDotfile := strings.HasPrefix(name, "~/.") && strings.Count(name, "/") == 2 &&
		slices.ContainsFunc([]string{"rc/", "conf/", "profile/", "login/", "env/"}, func(end string) bool { return strings.HasSuffix(name, end) })
	return isDotfile || startsWithAny(systemPaths) || startsWithAny(settingsPaths)
}

// IsTopFolder reports whether a path is the home folder, or all of a folder of the root or of a visible one of home.
func IsTopFolder(name string) bool {
	name = strings.TrimSuffix(path.Clean(name), "/*")
	return IsAbsolute(name) && strings.Count(name, "/") <= 1 && !strings.HasPrefix(name, "~/.") && !strings.Contains(name, Hole)
}

const browserStores = "a browser's cookies and passwords"

// stores lists the ends of the paths that hold credentials. An empty name stands for the path in the home folder.
var stores = []struct{ path, name string }{
	{".ssh", ""}, {"id_rsa", "~/.ssh/id_rsa"}, {"id_ed25519", "~/.ssh/id_ed25519"}, {"id_ecdsa", "~/.ssh/id_ecdsa"},
	{".aws/credentials", ""}, {".aws/sso/cache", ""}, {".config/gcloud", ""}, {".azure/accessTokens.json", ""},
	{".azure/msal_token_cache.json", ""}, {".kube/config", ""}, {".docker/config.json", ""}, {".config/gh/hosts.yml", ""},
	{".netrc", ""}, {".git-credentials", ""}, {".pgpass", ""}, {".pypirc", ""}, {"~/.npmrc", "~/.npmrc"}, {"~/.aws", "~/.aws"},
	{".gnupg", ""}, {".vault-token", ""}, {".password-store", ""}, {".claude/.credentials.json", ""}, {".codex/auth.json", ""},
	{".gemini/oauth_creds.json", ""}, {".callward/admin.token", ""}, {"/etc/shadow", "/etc/shadow"}, {"wallet.dat", "a wallet's keys"},
	{"Library/Keychains", "the macOS keychain"}, {"/Login Data", browserStores}, {"Default/Cookies", browserStores},
	{"Network/Cookies", browserStores}, {"cookies.sqlite", browserStores}, {"logins.json", browserStores}, {"key4.db", browserStores},
	{"Cookies.binarycookies", browserStores},
}

// StorePaths returns the texts that Credentials looks for.
func StorePaths() []string {
	paths := make([]string, len(stores))
	for i, store := range stores {
		paths[i] = store.path
	}
	return paths
}

var storeNeedles = sync.OnceValue(func() *needle.Set { return needle.New(StorePaths()) })

// Credential returns the store of credentials that a path leads to, or "". A sentence is no path.
func Credential(name string) string {
	if len(name) < needle.Shortest || len(name) > 512 {
		return ""
	}
	if strings.ContainsAny(name, `\`) || strings.Contains(name, "//") || strings.Contains(name, "/./") {
		if IsURL(name) {
			return ""
		}
		name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	}
	for at, store := range Credentials(name) {
		start, _, _ := strings.Cut(name[:at], "/")
		if !strings.Contains(start, " ") && !strings.Contains(name, "\n") {
			return store
		}
	}
	return ""
}

// Credentials yields the offset and the name of each store of credentials that text mentions.
func Credentials(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for at, i := range storeNeedles().Find(text) {
			store, rest := stores[i], text[at+len(stores[i].path):]
			if at > 0 && isNameByte(text[at-1]) && store.path[0] != '/' {
				continue
			}
			name := store.name
			if name == "" {
				name = "~/" + store.path
			}
			file := leadingName(rest)
			if inside, isFolder := strings.CutPrefix(rest, "/"); isFolder && (store.path == ".ssh" || store.path == "~/.aws") {
				if file = leadingName(inside); isPublic(file) || store.path == "~/.aws" && file != "" {
					continue
				}
				name = strings.TrimSuffix(name+"/"+file, "/")
			} else if strings.HasSuffix(file, ".pub") || file != "" && isNameByte(file[0]) && !strings.HasPrefix(store.path, "id_") {
				continue
			}
			if !yield(at, name) {
				return
			}
		}
	}
}

// isPublic reports whether a file of the .ssh folder holds no key.
func isPublic(file string) bool {
	return strings.HasSuffix(file, ".pub") || slices.Contains([]string{"config", "known_hosts", "authorized_keys", "allowed_signers"}, file)
}

func leadingName(text string) string {
	end := 0
	for end < min(len(text), 128) && (isNameByte(text[end]) || text[end] == '<' || text[end] == '>' || text[end] == '.' || text[end] == '*') {
		end++
	}
	return strings.TrimRight(text[:end], ".*")
}

func isNameByte(c byte) bool {
	return c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '_' || c == '-'
}

// IsSecretName reports whether a variable of the environment is named like a credential.
func IsSecretName(name string) bool {
	if len(name) > 128 || name != strings.ToUpper(name) {
		return false
	}
	for _, ending := range [...]string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "_PASS", "_PAT", "CREDENTIALS", "APIKEY", "_KEY", "_KEY_ID"} {
		if strings.HasSuffix(name, ending) {
			return true
		}
	}
	return false
}
