package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/callward-dev/callward/internal/app"
	"github.com/callward-dev/callward/internal/machine/local"
	"github.com/callward-dev/callward/internal/workspace/admin"
)

// databaseFlag gives a command --db. CALLWARD_DB is not its default, because --help would print the password.
func databaseFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("db", "", "PostgreSQL URL, in place of SQLite in the data folder (CALLWARD_DB)")
}

// findData says where a server's data is, by --data, --db and the environment.
func findData(database string) (data app.Data, err error) {
	data.Database, data.SecretKey = cmp.Or(database, os.Getenv("CALLWARD_DB")), os.Getenv("CALLWARD_SECRET_KEY")
	data.Folder, err = local.Find("")
	return data, err
}

// onData makes a command that works on a server's data itself, and needs no key.
func onData(cmd *cobra.Command, run func(ctx context.Context, data app.Data, args []string) error) *cobra.Command {
	dataFlag(cmd)
	database := databaseFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		data, err := findData(*database)
		if err != nil {
			return err
		}
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		return run(ctx, data, args)
	}
	return cmd
}

func newBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write all the data to a file, while the server runs",
		Long: `Write one moment of all the data to a new file, while the server runs. Secrets in it stay encrypted.
If the secret key is the data folder's, it is written to FILE.key; keep that too, in another place.`,
		Example: `
  callward backup callward-2027-01.backup`,
		Args: cobra.ExactArgs(1),
	}
	return onData(cmd, func(ctx context.Context, data app.Data, args []string) error {
		rows, err := data.Backup(ctx, args[0])
		if err != nil {
			return err
		}
		key := args[0] + app.BackupKeySuffix
		if _, err := os.Stat(key); err != nil {
			key = "CALLWARD_SECRET_KEY"
		}
		say(cmd.OutOrStdout(), "Wrote %d rows to %s. Restoring it needs the secret key in %s.", rows, args[0], key)
		return nil
	})
}

func newRestoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Copy a backup into a new data folder or an empty database",
		Long: `Copy a backup into a new data folder or an empty PostgreSQL database, whichever it was taken from. It
needs the backup's secret key, in CALLWARD_SECRET_KEY or FILE.key, and never overwrites data.`,
		Example: `
  callward restore callward-2027-01.backup --data /var/lib/callward
  callward restore callward-2027-01.backup --db postgres://callward@db.internal/callward`,
		Args: cobra.ExactArgs(1),
	}
	return onData(cmd, func(ctx context.Context, data app.Data, args []string) error {
		rows, err := data.Restore(ctx, args[0])
		if err != nil {
			return err
		}
		say(cmd.OutOrStdout(), "Restored %d rows. Every key works as before.", rows)
		say(cmd.OutOrStdout(), "Audit checkpoints from after the backup no longer fit. Set them aside, and keep a new one.")
		if _, err := data.Folder.Read(local.AdminTokenFile); err != nil {
			say(cmd.OutOrStdout(), "This data folder has no saved tokens, which a backup leaves out. Set CALLWARD_TOKEN, or run `callward recover` on this data.")
		}
		return nil
	})
}

func newRotateKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate-key",
		Short: "Encrypt the stored secrets with a new secret key",
		Long: `Encrypt the stored secrets with a new secret key: CALLWARD_NEW_SECRET_KEY, or a random one if the old
key is the data folder's. Servers that still have the old key refuse changes and holds until they restart.`,
		Example: `
  callward rotate-key`,
		Args: cobra.NoArgs,
	}
	return onData(cmd, func(ctx context.Context, data app.Data, _ []string) error {
		count, err := data.RotateKey(ctx, os.Getenv("CALLWARD_NEW_SECRET_KEY"))
		if err == nil {
			say(cmd.OutOrStdout(), "Encrypted %d values with the new key, which is in %s. Restart every server with it.",
				count, choose(data.SecretKey == "", data.Folder.Path(app.SecretKeyFile), "CALLWARD_NEW_SECRET_KEY"))
		}
		return err
	})
}

func newRecoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover",
		Short: "Make a new admin key, for whoever holds the data and its secret key",
		Long: `Make a new admin key and print its token, when the old one is lost. It works while the server runs,
and is an event like any new key. For the workspace "default", the token also goes into admin.token.`,
		Example: `
  callward recover
  callward recover --workspace payments`,
		Args: cobra.NoArgs,
	}
	workspace := cmd.Flags().String("workspace", admin.DefaultWorkspace, "the workspace that needs a key")
	return onData(cmd, func(ctx context.Context, data app.Data, _ []string) error {
		token, err := data.Recover(ctx, *workspace)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), token)
			say(cmd.ErrOrStderr(), "The old admin key still works. End it with `callward key revoke`.")
		}
		return err
	})
}
