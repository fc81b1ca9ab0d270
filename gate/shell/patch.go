package shell

import "strings"

// PatchAccesses returns the files that a patch uses, in the format of the
// apply_patch tool of Codex and OpenCode.
func PatchAccesses(patch string) []Access {
	var accesses []Access
	for line := range strings.Lines(patch) {
		header, file, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch file = strings.TrimSpace(file); header {
		case "*** Add File", "*** Delete File", "*** Move to":
			accesses = append(accesses, Access{Mode: Write, Target: file})
		case "*** Update File": // An edit keeps the rest of the file, as appending does.
			accesses = append(accesses, Access{Mode: Read, Target: file}, Access{Mode: Append, Target: file})
		}
	}
	return accesses
}
