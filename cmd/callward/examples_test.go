package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/callward-dev/callward/internal/testing/bintest"
)

// TestFilesystemExample follows the example's README against the real MCP server.
func TestFilesystemExample(t *testing.T) {
	t.Parallel()
	npmPrograms := bintest.NodeScript(t, "examples", ".bin")
	example, built := filepath.Join(bintest.Root(), "examples", "filesystem"), t.TempDir()
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", built, example).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	steps := readPage(t, filepath.Join(example, "README.md"))
	if len(steps) == 0 {
		t.Fatal("the README has no commands")
	}
	reader := newReader(t)
	separator := string(os.PathListSeparator)
	reader.follow(step{text: `export CALLWARD_URL=http://127.0.0.1:8787 PATH='` + built + separator + npmPrograms + separator + `'"$PATH"`})
	for _, step := range steps {
		reader.follow(step)
	}
}
