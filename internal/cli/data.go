package cli

import (
	"os"

	"github.com/spf13/cobra"
)

// dataFlag gives a command --data. It sets CALLWARD_DATA, so that everything which looks for the folder agrees.
func dataFlag(cmd *cobra.Command) {
	cmd.Flags().Func("data", "the data `folder` (default CALLWARD_DATA, else ~/.callward)", func(folder string) error {
		return os.Setenv("CALLWARD_DATA", folder)
	})
}
