package trust

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/callward-dev/callward/skill"
)

// statement is the signed list of a folder's files.
type statement struct {
	PredicateType string `json:"predicateType"`
	Predicate     struct {
		Resources []struct {
			Name   string `json:"name"`
			Digest string `json:"digest"`
		} `json:"resources"`
		Serialization struct {
			Method      string   `json:"method"`
			HashType    string   `json:"hash_type"`
			IgnorePaths []string `json:"ignore_paths"`
		} `json:"serialization"`
	} `json:"predicate"`
}

type sortedFiles []skill.File

func sortFiles(files []skill.File) sortedFiles {
	return slices.SortedFunc(slices.Values(files), func(a, b skill.File) int { return cmp.Compare(a.Path, b.Path) })
}

func (files sortedFiles) below(prefix string) sortedFiles {
	start, _ := slices.BinarySearchFunc(files, prefix, func(f skill.File, prefix string) int { return cmp.Compare(f.Path, prefix) })
	end := start
	for end < len(files) && strings.HasPrefix(files[end].Path, prefix) {
		end++
	}
	return files[start:end]
}

// compare returns a finding for each file that was changed, added or removed since the signing.
func (s *statement) compare(files sortedFiles, bundlePath, publisher string) []skill.Finding {
	prefix := strings.TrimSuffix(bundlePath, BundleFile)
	expected := map[string]string{}
	for _, resource := range s.Predicate.Resources {
		expected[prefix+resource.Name] = resource.Digest
	}
	var findings []skill.Finding
	for _, file := range files.below(prefix) {
		digest, isListed := expected[file.Path]
		delete(expected, file.Path)
		switch {
		case !isListed && (file.Path == bundlePath || s.ignores(file.Path[len(prefix):])):
		case !isListed:
			findings = append(findings, badSignature(file.Path, file.Path, "%s was added after %s signed the package.", file.Path, publisher))
		case file.Unread == "" && digest == skill.NewFile(file.Path, file.Content).SHA256:
		case bytes.Contains(file.Content, []byte(skill.Removed)) || bytes.Contains(file.Content, []byte(skill.Omitted)):
			findings = append(findings, unverifiable(file.Path, publisher))
		default:
			findings = append(findings, badSignature(file.Path, file.Path, "%s was changed after %s signed the package.", file.Path, publisher))
		}
	}
	for name := range expected {
		// Loading a package leaves this file out.
		if path.Base(name) != ".DS_Store" {
			findings = append(findings, badSignature(name, bundlePath, "%s is missing from the package that %s signed.", name, publisher))
		}
	}
	return skill.Distinct(findings)
}

func (s *statement) ignores(name string) bool {
	return slices.ContainsFunc(s.Predicate.Serialization.IgnorePaths, func(ignored string) bool {
		return strings.HasPrefix(name+"/", path.Clean(ignored)+"/")
	})
}

func unverifiable(file, publisher string) skill.Finding {
	return skill.Finding{
		Kind: skill.Incomplete, Target: file, Severity: skill.Incomplete.Severity(), Location: file, File: file,
		Message: "Credential values were taken out of " + file + ", so the signature of " + publisher + " cannot be checked.",
		Remedy:  "Ask the publisher to leave the file out, or to write placeholders such as <token> in it.",
	}
}
