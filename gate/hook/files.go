package hook

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/tidwall/gjson"

	"seconder/gate/shell"
)

// files returns what a file tool of any of the hosts would use. Other tools use nothing.
func files(tool string, input gjson.Result) (accesses []shell.Access, err error) {
	text := func(keys string) (values []string) {
		for key := range strings.FieldsSeq(keys) {
			if value := input.Get(key).Str; value != "" {
				values = append(values, value)
			}
		}
		return values
	}
	names, modes := text("file_path filePath notebook_path path"), []shell.Mode{shell.Read}
	switch strings.ToLower(tool) {
	case "read":
	case "write":
		modes = []shell.Mode{shell.Write}
	case "edit", "multiedit", "notebookedit":
		modes = append(modes, shell.Append)
	case "grep":
		folder := cmp.Or(append(names, ".")...)
		names = []string{folder}
		for _, glob := range text("glob include") {
			names = append(names, path.Join(folder, glob))
		}
	case "apply_patch", "patch":
		names, accesses = nil, shell.PatchAccesses(strings.Join(text("command patchText"), "\n"))
	default:
		return nil, nil
	}
	for _, name := range names {
		for _, mode := range modes {
			accesses = append(accesses, shell.Access{Mode: mode, Target: strings.TrimPrefix(name, "@")}) // Pi drops an @.
		}
	}
	if len(accesses) == 0 {
		return nil, fmt.Errorf("the call of %s names no file", tool)
	}
	return accesses, nil
}
