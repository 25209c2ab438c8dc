package pack

import (
	"context"
	"io"

	"github.com/callward-dev/callward/skill"
)

// Upload is a file that came from another machine.
type Upload struct {
	// Path is the file's name, or its path in an uploaded folder.
	Path string
	Size int64
	Open func() (io.ReadCloser, error)
}

// FindUploaded returns the packages in one file or in the files of a folder. Nothing that they name
// is looked for on this machine.
func FindUploaded(ctx context.Context, files []Upload) (*Found, error) {
	found, uploaded := &Found{}, newIndex("upload", maxArchiveEntries)
	for _, file := range files {
		if err := uploaded.add(file.Path, &node{size: file.Size, open: file.Open}); err != nil {
			return found, err
		}
	}
	s, top := &search{ctx: ctx, found: found, source: skill.SourcePrivate}, place{uploaded, "/", "upload"}
	if len(files) == 1 {
		return found, s.namedFile(top.join(files[0].Path))
	}
	return found, s.root(top)
}
