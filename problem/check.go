package problem

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// OneOf refuses a value that is not among the choices.
func OneOf[T ~string](field string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return Invalid(field, "%.64q is not known; use one of %s", string(value), strings.Join(names, ", "))
}

// Label refuses text that is longer than limit bytes or that could not be shown on one line.
func Label(field, value string, limit int) error {
	switch {
	case len(value) > limit:
		return Invalid(field, "is %d bytes long; the limit is %d", len(value), limit)
	case !utf8.ValidString(value):
		return Invalid(field, "is not valid UTF-8")
	case strings.ContainsFunc(value, unicode.IsControl):
		return Invalid(field, "%q has a control character; remove it", value)
	}
	return nil
}

// Name is Label for text that is required.
func Name(field, value string, limit int) error {
	trimmed := strings.TrimSpace(value)
	switch {
	case trimmed == "":
		return Invalid(field, "is required")
	case trimmed != value:
		return Invalid(field, "%.64q starts or ends with white space; remove it", value)
	}
	return Label(field, value, limit)
}
