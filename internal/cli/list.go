package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/callward-dev/callward/wire"
)

// collect reads a list's first limit items, or all of them if limit is 0, across as many pages as it takes.
func collect[Item any](limit int, page func(wire.Paging) (wire.Page[Item], error)) (wire.Page[Item], error) {
	var all wire.Page[Item]
	if limit < 0 {
		return all, usagef("--limit is %d; give a number of items, or 0 for all", limit)
	}
	for {
		paging := wire.Paging{Cursor: all.NextCursor, Limit: wire.MaxPageSize}
		if limit > 0 {
			paging.Limit = min(paging.Limit, limit-len(all.Items))
		}
		next, err := page(paging)
		if err != nil {
			return all, err
		}
		all.Items, all.NextCursor = append(all.Items, next.Items...), next.NextCursor
		if all.NextCursor == "" || limit > 0 && len(all.Items) >= limit {
			return all, nil
		}
	}
}

// printList prints a list as JSON, or with text, or as the sentence none if it is empty.
func printList[Item any](cmd *cobra.Command, out *format, list wire.Page[Item], none string, text func(io.Writer, []Item)) error {
	return out.print(cmd, list, func(w io.Writer) {
		if len(list.Items) == 0 {
			say(w, "%s", none)
			return
		}
		text(w, list.Items)
		if list.NextCursor != "" {
			say(w, "These are the first %d. Raise --limit, or set it to 0, for more.", len(list.Items))
		}
	})
}
