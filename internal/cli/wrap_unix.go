//go:build unix

package cli

import (
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"
	"time"
)

// relayInput returns stdin for wrap, and what undoes its preparation. Once stdin can be polled, one
// thread serves the client, the server and Callward, and no message waits for another thread to wake.
func relayInput() (stdin io.Reader, restore func()) {
	stdin, restore = os.Stdin, func() {}
	if polled := os.Stdin.SetReadDeadline(time.Time{}) == nil; !polled {
		if !isOwnPipe(os.Stdin) || syscall.SetNonblock(syscall.Stdin, true) != nil {
			return stdin, restore
		}
		stdin, restore = os.NewFile(uintptr(syscall.Stdin), "stdin"), func() { _ = syscall.SetNonblock(syscall.Stdin, false) }
	}
	runtime.GOMAXPROCS(1)
	return stdin, restore
}

// isOwnPipe reports whether input is a pipe or socket that no output shares, whose writes would stop blocking too.
func isOwnPipe(input *os.File) bool {
	info, err := input.Stat()
	if err != nil || info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) == 0 {
		return false
	}
	for _, output := range []*os.File{os.Stdout, os.Stderr} {
		if other, err := output.Stat(); err != nil || os.SameFile(info, other) {
			return false
		}
	}
	return true
}
