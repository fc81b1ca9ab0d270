package install

import (
	"crypto/sha256"
	_ "embed" // for the adapters
	"errors"

	"fmt"
	"strings"

	"seconder/gate/hook"
)

// A fileType says how comments are written. A file that is wholly seconder's ends in
// one with a checksum, by which the user's edits are noticed and kept.
type fileType struct{ open, close string }

var (
	script      = fileType{"// ", ""}
	shellScript = fileType{"# ", ""}
	markdown    = fileType{"<!-- ", " -->"}
)

const signature = "Written by seconder install; checksum "

var errEdited = errors.New("was edited after seconder wrote it; move it away, or delete it yourself")

func (t fileType) sign(body string) string {
	sum := sha256.Sum256([]byte(body))
	return fmt.Sprintf("%s\n%s%s%x%s\n", body, t.open, signature, sum[:4], t.close)
}

// check reports whether seconder wrote the text, and whether it is still as written.
func (t fileType) check(text string) (signed, intact bool) {
	text = unixText(text)
	body, _, signed := strings.Cut(text, "\n"+t.open+signature)
	return signed, text == t.sign(body)
}

// unixText undoes what an editor or git on Windows does to a file that nobody has changed.
func unixText(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n")
}

func (t fileType) write(body string) edit {
	return func(file File) (File, error) {
		switch signed, intact := t.check(file.Text); {
		case file.Exists && !signed:
			return file, errors.New("was not written by seconder; move it away")
		case file.Exists && !intact:
			return file, errEdited
		}
		return file.with(t.sign(unixText(body))), nil
	}
}

func (t fileType) remove(file File) (File, error) {
	switch signed, intact := t.check(file.Text); {
	case !signed:
		return file, nil
	case !intact:
		return file, errEdited
	}
	return File{}, nil
}

var (
	//go:embed adapter/decide.js
	decideJS string
	//go:embed adapter/opencode.js
	openCodeJS string
	//go:embed adapter/pi.js
	piJS string
)

// adapter is one file with no dependency, since a host skips a plugin that fails to load.
func adapter(host hook.Host, command []string) string {
	hooks := openCodeJS
	if host == hook.Pi {
		hooks = piJS
	}
	return strings.NewReplacer("COMMAND", encode(command), "NO_ANSWER", noAnswer).Replace(decideJS) + "\n" + hooks
}
