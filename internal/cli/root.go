// Package cli is the callward command. Each file adds its own commands with register.
package cli

import (
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

// version is set by a release build, with -ldflags -X.
var version string

// subcommands holds the makers of each command's children, by the parent's path.
var subcommands = map[string][]func() *cobra.Command{}

// register adds commands below a parent, such as "skill", or "" for the top. Call it from init.
func register(parent string, makers ...func() *cobra.Command) {
	subcommands[parent] = append(subcommands[parent], makers...)
}

func init() {
	register("",
		group("skill", "Register, inspect and review skills, MCP servers and plugins", `
  callward skill add ./skills/mailer
  callward skill list --mode quarantine
  callward skill review mailer --mode allow`),
		group("policy", "Write, test and roll out the rules that decide calls", `
  callward policy show`),
	)
}

// group returns the maker of a command that only holds others.
func group(name, short, example string) func() *cobra.Command {
	return func() *cobra.Command {
		return &cobra.Command{Use: name, Short: short, Example: example}
	}
}

// Main runs the command that the process's arguments name, and returns its exit code.
func Main() int {
	cmd, err := newRoot().ExecuteC()
	return report(cmd, err)
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "callward",
		Short: "A firewall for what AI agents install and call",
		Long: `Callward reviews each skill, MCP server and plugin before its tools run, and decides each
tool call before it is made.

Commands find the local server by themselves. For another, set CALLWARD_URL and CALLWARD_TOKEN.`,
		Example: `
  callward scan ./skills
  callward serve
  callward check send_email '{"to": "a@example.com"}'`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })
	assemble(root, "")
	return root
}

// assemble adds a command's registered children, and gives all of them the same manners.
func assemble(cmd *cobra.Command, path string) {
	for _, newCommand := range subcommands[path] {
		cmd.AddCommand(newCommand())
	}
	cmd.Example = strings.Trim(cmd.Example, "\n")
	if !cmd.Runnable() {
		// Left alone, cobra answers a mistyped subcommand with help and exit code 0.
		cmd.Args, cmd.SuggestionsMinimumDistance = noSubcommand, 2
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if check := cmd.Args; check != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if err := check(cmd, args); err != nil {
				return usageError{err}
			}
			return nil
		}
	}
	for _, child := range cmd.Commands() {
		assemble(child, strings.TrimSpace(path+" "+child.Name()))
	}
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
