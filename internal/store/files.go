package store

import (
	"slices"

	"github.com/callward-dev/callward/skill"
)

// saveContents stores each content once, by its hash, and returns the files without them.
func (tx *Tx) saveContents(files []skill.File) ([]skill.File, error) {
	files = slices.Clone(files)
	for i, file := range files {
		if file.Content == nil {
			continue
		}
		_, err := tx.exec("INSERT INTO file_contents (workspace_id, sha256, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
			tx.Workspace, file.SHA256, file.Content)
		if err != nil {
			return nil, err
		}
		files[i].Content = nil
	}
	return files, nil
}

// FileContent returns the content that has the hash.
func (r *Reader) FileContent(sha256 string) ([]byte, error) {
	var content []byte
	err := scanOne(r, "SELECT content FROM file_contents WHERE workspace_id = $1 AND sha256 = $2", []any{r.Workspace, sha256}, &content)
	if content == nil {
		content = []byte{}
	}
	return content, orNotFound(err, "file with the hash", sha256)
}
