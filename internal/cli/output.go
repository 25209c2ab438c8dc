package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/callward-dev/callward/internal/plumbing/safetext"
)

// format is the value of a command's --format flag.
type format struct {
	name    string
	choices []string
}

// formatFlag gives a command --format, which takes text, json and any others named.
func formatFlag(cmd *cobra.Command, others ...string) *format {
	f := &format{name: "text", choices: append([]string{"text", "json"}, others...)}
	cmd.Flags().Var(f, "format", "how to print the result")
	return f
}

func (f *format) String() string { return f.name }
func (f *format) Type() string   { return strings.Join(f.choices, "|") }

func (f *format) Set(name string) error {
	if !slices.Contains(f.choices, name) {
		return fmt.Errorf("use one of %s", strings.Join(f.choices, ", "))
	}
	f.name = name
	return nil
}

// print writes value as JSON, or else calls text to write it for a person.
func (f *format) print(cmd *cobra.Command, value any, text func(w io.Writer)) error {
	if f.name == "json" {
		return printJSON(cmd.OutOrStdout(), value)
	}
	var page strings.Builder
	text(&page)
	_, err := io.WriteString(cmd.OutOrStdout(), page.String())
	return err
}

// aside returns where text for a person goes: standard output, unless that is kept for data.
func (f *format) aside(cmd *cobra.Command) io.Writer {
	if f.name == "text" {
		return cmd.OutOrStdout()
	}
	return cmd.ErrOrStderr()
}

func printJSON(w io.Writer, value any) error {
	out := bufio.NewWriterSize(w, 64<<10)
	if err := json.MarshalEncode(jsontext.NewEncoder(safeJSON{out}, jsontext.WithIndent("  ")), value, json.Deterministic(true)); err != nil {
		return err
	}
	return out.Flush()
}

// safeJSON escapes the hidden characters in what an encoder writes, which is whole tokens.
type safeJSON struct{ out io.Writer }

func (s safeJSON) Write(tokens []byte) (int, error) {
	_, err := io.WriteString(s.out, safetext.JSON(tokens))
	return len(tokens), err
}

// say prints one line. Control and invisible characters in it, line breaks too, are spelt out.
func say(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, safetext.Line(fmt.Sprintf(format, args...)))
}

// table prints aligned columns of untrusted text. Call flush after the last row.
type table struct{ columns *tabwriter.Writer }

func newTable(w io.Writer, headings ...any) table {
	t := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	if len(headings) > 0 {
		t.row(headings...)
	}
	return t
}

// row adds a row. A time is shown in the local zone, a list with commas, and nothing as "-".
func (t table) row(values ...any) {
	cells := make([]string, len(values))
	for i, value := range values {
		cells[i] = cmp.Or(safetext.Line(cell(value)), "-")
	}
	fmt.Fprintln(t.columns, strings.Join(cells, "\t"))
}

func (t table) flush() { t.columns.Flush() }

func cell(value any) string {
	switch v := value.(type) {
	case time.Time:
		if v.IsZero() {
			return ""
		}
		return v.Local().Format(time.DateTime)
	case jsontext.Value:
		return string(v)
	case []string:
		return strings.Join(v, ", ")
	default:
		return fmt.Sprint(v)
	}
}

// fact adds an indented row of a label and its value, unless the value is empty.
func (t table) fact(label string, value any) {
	if text := cell(value); text != "" {
		t.row("  "+label, text)
	}
}

func choose(condition bool, ifTrue, ifFalse string) string {
	if condition {
		return ifTrue
	}
	return ifFalse
}
