package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"seconder/internal/realpath"
)

// eachLink visits the links of a checkout, by their path from its top.
func eachLink(checkout string, visit func(rel, target string) error) error {
	return fs.WalkDir(os.DirFS(checkout), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(filepath.Join(checkout, rel))
		if err != nil {
			return err
		}
		return visit(rel, target)
	})
}

// refuseLinksOut reports a link that OpenCode's file tools could follow out of the checkout.
func refuseLinksOut(checkout string) error {
	return eachLink(checkout, func(rel, target string) error {
		if !realpath.LeadsOut(rel, target) {
			return nil
		}
		return fmt.Errorf("the set-up command left %q, a link out of the checkout, which reduced containment cannot guard; "+
			"make it under $HOME instead, or make copies", rel)
	})
}
