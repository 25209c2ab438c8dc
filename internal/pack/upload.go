package pack

import (
	"context"
	"errors"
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
			return nil, err
		}
	}
	s, top := &search{ctx: ctx, found: found, source: skill.SourcePrivate}, place{uploaded, "/", "upload"}
	var err error
	if len(files) == 1 {
		err = s.namedFile(top.join(files[0].Path))
	} else {
		err = s.root(top)
	}
	if err != nil {
		return nil, errors.Join(err, found.Close())
	}
	return found, nil
}
