package cli

import (
	"io"
	"os"
)

func relayInput() (stdin io.Reader, restore func()) { return os.Stdin, func() {} }
