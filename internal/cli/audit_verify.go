package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/callward-dev/callward/internal/app"
	"github.com/callward-dev/callward/internal/machine/local"
	"github.com/callward-dev/callward/internal/plumbing/textfile"
	"github.com/callward-dev/callward/internal/store/proof"
)

func newAuditVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [PATH]",
		Short: "Check that no event was changed or removed",
		Long: `Check the audit log of every workspace in a server's data, or the data folder, backup, export or proof at
PATH ("-" is standard input). It needs no server. If an event was changed or is missing, it names the
first and exits with 1.`,
		Example: `
  callward audit verify
  callward audit verify --checkpoint kept.checkpoint --retention 30d
  callward audit verify --db postgres://callward@db.internal/callward
  callward audit verify audit.jsonl --checkpoint kept.checkpoint`,
		Args: cobra.MaximumNArgs(1),
	}
	var options proof.Options
	flags, out := cmd.Flags(), formatFlag(cmd)
	kept := flags.StringArray("checkpoint", nil, "a `file` of checkpoints that were kept elsewhere; may be repeated")
	flags.Var((*period)(&options.Retention), "retention", "fail if an event younger than this was pruned")
	flags.BoolVar(&options.AllowRedactions, "allow-redactions", false, "accept that an upgrade took secrets out of events after a kept checkpoint")
	return onData(cmd, func(ctx context.Context, data app.Data, args []string) (err error) {
		if len(args) == 1 && (flags.Changed("data") || flags.Changed("db")) {
			return usagef("give PATH, or --data and --db, but not both")
		}
		if options.Kept, err = readCheckpoints(cmd, *kept); err != nil {
			return err
		}
		var result app.Verification
		if len(args) == 0 {
			if os.Getenv("CALLWARD_URL") != "" && !flags.Changed("data") && !flags.Changed("db") {
				say(cmd.ErrOrStderr(), "callward: this reads the data, and not CALLWARD_URL; for that, use `callward audit export | callward audit verify -`")
			}
			result, err = data.VerifyLogs(ctx, options)
		} else {
			result, err = verifyPath(ctx, cmd, data, args[0], options)
		}
		if err != nil {
			return err
		}
		result.Logs = append(result.Logs, proof.Unmatched(result.Logs, options.Kept)...)
		if !slices.ContainsFunc(result.Logs, func(log proof.Report) bool { return log.Signed > 0 || hasFault(log) }) {
			return errNothingSigned
		}
		if err := out.print(cmd, result, func(w io.Writer) { printLogReports(w, result, len(options.Kept) > 0) }); err != nil {
			return err
		}
		if slices.ContainsFunc(result.Logs, hasFault) {
			return exitNo
		}
		return nil
	})
}

var errNothingSigned = errors.New("nothing is signed, so nothing is proved. If a server of this release has run on this data, its log was wiped: " +
	"check it with --checkpoint before a server signs it anew. Data of an earlier release is signed once the server starts on it")

func hasFault(report proof.Report) bool { return report.Fault != nil }

func readCheckpoints(cmd *cobra.Command, paths []string) (all []proof.Checkpoint, err error) {
	for _, path := range paths {
		content, err := readInput(cmd, path)
		if err != nil {
			return nil, err
		}
		checkpoints, err := proof.OpenCheckpoints(string(textfile.Decode(content)))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all = append(all, checkpoints...)
	}
	return all, nil
}

// sqliteHeader starts a backup.
const sqliteHeader = "SQLite format 3\x00"

func verifyPath(ctx context.Context, cmd *cobra.Command, data app.Data, path string, options proof.Options) (app.Verification, error) {
	if strings.Contains(path, "://") {
		// It may have a password, so it is not repeated.
		return app.Verification{}, usagef("PATH is a folder or a file; give a database's URL with --db")
	}
	source := cmd.InOrStdin()
	if path != "-" {
		if dir, isData := dataFolderAt(path); isData {
			folder, err := local.Find(dir)
			if err != nil {
				return app.Verification{}, err
			}
			return app.Data{Folder: folder, SecretKey: data.SecretKey}.VerifyLogs(ctx, options)
		}
		file, err := os.Open(path)
		if err != nil {
			return app.Verification{}, err
		}
		defer file.Close()
		source = file
	}
	content := bufio.NewReader(source)
	if start, _ := content.Peek(len(sqliteHeader)); string(start) == sqliteHeader && path != "-" {
		return data.VerifyBackup(ctx, path, options)
	}
	report, err := proof.VerifyFile(textfile.NewReader(content), options)
	if err != nil {
		return app.Verification{}, fmt.Errorf("%s: %w", path, err)
	}
	return app.Verification{Logs: []proof.Report{report}}, nil
}

// dataFolderAt takes a folder's database for the folder, since its server may be writing and its key lies beside it.
func dataFolderAt(path string) (dir string, isData bool) {
	target, _ := filepath.EvalSymlinks(path) // Opening it says what is wrong.
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		return path, true
	}
	return filepath.Dir(target), filepath.Base(target) == app.DatabaseFile
}

func printLogReports(w io.Writer, result app.Verification, hasKept bool) {
	for _, log := range result.Logs {
		printLogReport(w, log)
	}
	switch {
	case slices.ContainsFunc(result.Logs, hasFault):
	case hasKept && result.Logs[0].Proved != nil:
		say(w, "It is signed with the key of the kept checkpoints.")
	case hasKept:
	case result.Keyed:
		say(w, "Only --checkpoint shows a log that was rolled back, or rewritten with the secret key.")
	default:
		say(w, "No secret key or --checkpoint vouches for the key that signed, so compare the log's name with one that you trust.")
	}
}

func printLogReport(w io.Writer, log proof.Report) {
	name := cmp.Or(log.Workspace, log.Origin, "The log")
	switch {
	case log.Fault != nil:
		say(w, "%s: %s", name, log.Fault.Message)
		if log.Faults > 1 {
			say(w, "  It is the first of %d faults.", log.Faults)
		}
		return
	case log.Signed == 0:
		say(w, "%s: Nothing is signed, so nothing is proved.", name)
		return
	case log.Proved != nil:
		say(w, "%s: The checkpoint of %d events has this one.", name, log.Signed)
		say(w, "%s", log.Proved)
		return
	}
	say(w, "%s: No event was changed or is missing, of %d that are signed.", name, log.Signed)
	t := newTable(w)
	if log.Workspace != "" {
		t.fact("Log", log.Origin)
	}
	if log.Kept > 0 {
		t.fact("Kept checkpoints", fmt.Sprintf("%d, and the log agrees with each", log.Kept))
	}
	if log.Unpinned > 0 {
		t.fact("At risk", fmt.Sprintf("%d of them, which this data has no note of. After pruning, only an export from now can be checked against those", log.Unpinned))
	}
	if log.Unsigned > 0 {
		t.fact("Not signed yet", log.Unsigned)
	}
	if log.TakenIn > 0 {
		t.fact("From before the log", fmt.Sprintf("events 1 to %d, taken in as they stood", log.TakenIn))
	}
	if log.Pruned > 0 {
		retention := new(period(log.RetentionSeconds * float64(time.Second)))
		t.fact("Pruned", fmt.Sprintf("%d, up to %s, the newest under a retention of %s", log.Pruned, cell(log.NewestPruned), retention))
	}
	if log.Redacted > 0 {
		t.fact("Redacted", fmt.Sprintf("%d, as the events of type events_redacted list them", log.Redacted))
	}
	t.flush()
}
