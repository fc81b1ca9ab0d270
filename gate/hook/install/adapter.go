package install

import (
	_ "embed" // for the adapters
	"encoding/json"
	"strings"

	"seconder/gate/hook"
)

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

// encode leaves & and > as they are, so that a shell line in a settings file can be read.
func encode[T string | []string](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Strings always encode.
	return strings.TrimSpace(text.String())
}
