package store

import (
	"context"
	"slices"

	"github.com/callward-dev/callward/skill"
)

// How much of a package goes in one transaction, which bounds how long a call waits behind it.
const (
	filesPerBatch     = 256
	fileBytesPerBatch = 4 << 20
)

// SaveContentsAhead stores the contents of a large package a batch at a time, and returns its files
// without them. The last batch is left for SaveSkill, whose commit makes all of them durable.
func (s *Store) SaveContentsAhead(ctx context.Context, workspace int64, files []skill.File) ([]skill.File, error) {
	files = slices.Clone(files)
	start, count, size := 0, 0, 0
	for end, file := range files {
		if file.Content != nil {
			count, size = count+1, size+len(file.Content)
		}
		if count < filesPerBatch && size < fileBytesPerBatch {
			continue
		}
		batch := files[start : end+1]
		err := s.yielding(ctx, workspace, func(tx *Tx) error {
			saved, err := tx.saveContents(batch)
			copy(batch, saved)
			return err
		})
		if err != nil {
			return nil, err
		}
		start, count, size = end+1, 0, 0
	}
	return files, nil
}
