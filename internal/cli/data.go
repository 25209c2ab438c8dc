package cli

import (
	"os"

	"github.com/spf13/cobra"
)

// dataFlag gives --data to a command that an agent starts, since agents do not all pass on CALLWARD_DATA.
func dataFlag(cmd *cobra.Command) {
	cmd.Flags().Func("data", "the data `folder` (default CALLWARD_DATA, else ~/.callward)", func(folder string) error {
		return os.Setenv("CALLWARD_DATA", folder)
	})
}
