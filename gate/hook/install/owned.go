package install

import (
	"crypto/sha256"
	_ "embed" // for the adapters
	"errors"

	"fmt"
	"strings"

	"seconder/gate/hook"
)

// A language is how a file that is wholly seconder's spells its last line: a
// comment with a checksum, by which the user's edits are noticed and kept.
type language struct{ open, close string }

var (
	script      = language{"// ", ""}
	shellScript = language{"# ", ""}
	markdown    = language{"<!-- ", " -->"}
)

const signature = "Written by seconder install; checksum "

var errEdited = errors.New("was edited after seconder wrote it; move it away, or delete it yourself")

func (l language) sign(body string) string {
	sum := sha256.Sum256([]byte(body))
	return fmt.Sprintf("%s\n%s%s%x%s\n", body, l.open, signature, sum[:4], l.close)
}

// check reports whether seconder wrote the text, and whether it is still as written.
func (l language) check(text string) (signed, intact bool) {
	text = plain(text)
	body, _, signed := strings.Cut(text, "\n"+l.open+signature)
	return signed, text == l.sign(body)
}

// plain undoes what an editor or git on Windows does to a file that nobody has changed.
func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, bom), "\r\n", "\n")
}

func (l language) write(body string) edit {
	return func(file File) (File, error) {
		switch signed, intact := l.check(file.Text); {
		case file.Exists && !signed:
			return file, errors.New("was not written by seconder; move it away")
		case file.Exists && !intact:
			return file, errEdited
		}
		return file.with(l.sign(plain(body))), nil
	}
}

func (l language) remove(file File) (File, error) {
	switch signed, intact := l.check(file.Text); {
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
