package cli

import (
	"cmp"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/callward-dev/callward/internal/app"
	"github.com/callward-dev/callward/internal/gate"
	"github.com/callward-dev/callward/internal/local"
)

func init() { register("", newServeCommand) }

func newServeCommand() *cobra.Command {
	var config app.Config
	var data string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: `Runs the server until it is interrupted. The first start creates the data folder, the workspace
"default" and an admin key: CALLWARD_ADMIN_TOKEN if that is set, else a random one in admin.token.`,
		Example: `
  callward serve
  callward serve --listen 127.0.0.1:9000 --data /var/lib/callward`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if config.ApprovalTTL <= 0 {
				return usagef("--approval-ttl must be above zero")
			}
			if config.Folder, err = local.Find(data); err != nil {
				return err
			}
			config.AdminToken, config.SecretKey = strings.TrimSpace(os.Getenv("CALLWARD_ADMIN_TOKEN")), os.Getenv("CALLWARD_SECRET_KEY")
			config.PublicURL = strings.TrimRight(config.PublicURL, "/")
			return serve(cmd, config)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", cmp.Or(os.Getenv("CALLWARD_LISTEN"), local.DefaultListen), "address to listen on (CALLWARD_LISTEN)")
	flags.StringVar(&data, "data", "", "data folder (CALLWARD_DATA, else ~/.callward)")
	flags.StringVar(&config.PublicURL, "public-url", os.Getenv("CALLWARD_PUBLIC_URL"), "address at which people reach the server, for links (CALLWARD_PUBLIC_URL)")
	flags.DurationVar(&config.ApprovalTTL, "approval-ttl", gate.DefaultApprovalTTL, "how long a held call waits for a person")
	return cmd
}

func serve(cmd *cobra.Command, config app.Config) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	running, err := app.Start(ctx, config)
	if err != nil {
		return err
	}
	w := cmd.OutOrStdout()
	say(w, "Callward is listening on %s", running.LocalURL)
	say(w, "Its data is in %s", config.Folder)
	say(w, "")
	say(w, "Try next, in another terminal:")
	say(w, "  callward scan --installed       see what your agents have installed")
	say(w, "  callward protect                put this machine's coding agents behind Callward")
	say(w, "  callward check my_tool '{}'     decide a call, and see why")
	err = running.Wait(ctx)
	// From here a second interrupt ends the process at once.
	stop()
	return errors.Join(err, running.Close())
}
