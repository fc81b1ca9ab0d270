// Package audit writes the strict role's decision log. A Record holds only
// words from fixed lists: no command, path or answer of a model can reach the file.
package audit

import (
	"encoding/json"
	"errors"
	"os"
)

// A Record is one line of the log, with Auto Mode Gate's field names.
type Record struct {
	Host    string `json:"host"`          // opencode, pi or unknown
	Tool    string `json:"tool"`          // shell
	Shell   string `json:"shell"`         // bash, powershell, cmd or unknown
	Verdict string `json:"policyVerdict"` // of the rules alone: allow, deny or ambiguous
	Effect  string `json:"effect"`        // allow or deny
	Code    string `json:"code"`
	Source  string `json:"source"` // deterministic or judge
	Mode    string `json:"mode"`
	Blocked bool   `json:"blocked"`
}

// Append adds r to the file at path in one write, so that the lines of gates that run at once do not mix.
func Append(path string, r Record) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}
