// Package problem is the error that Callward shows to people: an RFC 9457 problem that names the
// field at fault and the cure.
package problem

import (
	"errors"
	"fmt"
)

// The statuses that a Problem carries. They are HTTP's, stated here to keep this package free of I/O.
const (
	StatusMalformed    = 400
	StatusUnauthorized = 401
	StatusForbidden    = 403
	StatusNotFound     = 404
	StatusConflict     = 409
	StatusTooLarge     = 413
	StatusInvalid      = 422
	StatusTooMany      = 429
	StatusUnavailable  = 503
)

// Problem is a refusal whose text is safe to show to the caller.
type Problem struct {
	Type   string `json:"type,omitempty"`
	Title  string `json:"title,omitempty"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	// Field is the path of the input at fault, such as "scopes.filesystem[0].mode".
	Field string `json:"field,omitempty"`
	// Line and Column, counted from 1, place the fault in a text that a person wrote.
	Line   int `json:"line,omitzero"`
	Column int `json:"column,omitzero"`
}

func (p *Problem) Error() string { return p.Detail }

// New returns a problem that concerns no single field.
func New(status int, format string, args ...any) *Problem {
	return &Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// At returns a problem with one field, whose name opens the detail.
func At(status int, field, format string, args ...any) *Problem {
	return &Problem{Status: status, Field: field, Detail: field + ": " + fmt.Sprintf(format, args...)}
}

// Invalid returns a problem with a field's value.
func Invalid(field, format string, args ...any) *Problem {
	return At(StatusInvalid, field, format, args...)
}

// Is reports whether err is a Problem with the status.
func Is(err error, status int) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Status == status
}
