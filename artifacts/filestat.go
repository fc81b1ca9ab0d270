package artifacts

import "fmt"

// FileStat says what a patch does to one file. A rename is a deletion and an addition.
type FileStat struct {
	Path    string `json:"path"`
	Status  string `json:"status"`          // added, modified or deleted
	Added   *int   `json:"added,omitempty"` // lines are not counted in a binary file, or one over 16 MB
	Deleted *int   `json:"deleted,omitempty"`
}

func (f FileStat) String() string {
	if f.Added == nil || f.Deleted == nil {
		return fmt.Sprintf("%s %s (binary or over 16 MB)", f.Status, f.Path)
	}
	return fmt.Sprintf("%s %s (+%d -%d)", f.Status, f.Path, *f.Added, *f.Deleted)
}
