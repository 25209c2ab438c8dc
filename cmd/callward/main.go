// Command callward is a firewall for what AI agents install and call.
package main

import (
	"os"

	"github.com/callward-dev/callward/internal/cli"
)

func main() { os.Exit(cli.Main()) }
