package repo

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
)

// keepRerunNotebooks leaves a notebook as the index has it, if it was only run again: its
// filter, which is not started here, would strip all that differs.
func (c *snapshotter) keepRerunNotebooks(ctx context.Context) error {
	s := c.snapshot
	for path, e := range c.edits {
		s.mu.Lock()
		filtered := s.placeholders[e.id] == Filtered
		s.mu.Unlock()
		if !filtered || !hasExtension(path, "ipynb") || e.mode != c.index[path].mode || c.lstat(path).size > maxFile {
			continue
		}
		stored, err := c.git.run(ctx, nil, "cat-file", "blob", c.index[path].id)
		if err != nil {
			return err
		}
		file, _ := os.ReadFile(c.file(path))
		before, hadOutputs := cellsOf(stored)
		if after, _ := cellsOf(file); before != nil && !hadOutputs && reflect.DeepEqual(before, after) {
			delete(c.edits, path)
			s.mu.Lock()
			s.rerunNotebooks = append(s.rerunNotebooks, c.prefix+path)
			s.mu.Unlock()
		}
	}
	return nil
}

// cellsOf returns a notebook's cells without what running it changes, or nil if it is no
// notebook. It decodes into maps, since a struct would also take "Source" for "source".
func cellsOf(data []byte) (cells []map[string]any, hadOutputs bool) {
	var notebook map[string]json.RawMessage
	if json.Unmarshal(data, &notebook) != nil || json.Unmarshal(notebook["cells"], &cells) != nil {
		return nil, false
	}
	for i, cell := range cells {
		outputs, _ := cell["outputs"].([]any)
		metadata, _ := cell["metadata"].(map[string]any)
		hadOutputs = hadOutputs || len(outputs) > 0
		cells[i] = map[string]any{"type": cell["cell_type"], "source": cell["source"], "attachments": cell["attachments"], "tags": metadata["tags"]}
	}
	return cells, hadOutputs
}
