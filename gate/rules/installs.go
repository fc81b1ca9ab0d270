package rules

import (
	"slices"
	"strings"

	"seconder/gate/shell"
)

// registryClients are the package managers that the user's registries serve.
const registryClients = "npm npx pnpm pnpx yarn bun bunx pip pip-sync pip-compile ensurepip uv uvx poetry pdm pipenv go cargo mvn mvnw gradle gradlew"

// installsForProject reports whether a package manager works on the project and not on
// the machine, and takes packages from the user's registries or from no network at all.
func installsForProject(c *call) bool {
	first := c.args.Operand(0)
	switch {
	case c.args.Has("-g --global --location --system"), shell.Listed("global self self-update tool python", first),
		c.name == "cargo" && shell.Listed("install uninstall binstall", first):
		return false
	case c.Reach.Installs && c.is(registryClients):
		return true // Only a run has registries, and its sandbox holds what they write.
	case !c.isOffline(), c.args.Has("--user --break-system-packages"), shell.Listed("link ln unlink", first):
		return false
	}
	const folders = "-C --dir --cwd --directory --project --prefix --root -t --target --manifest-path --modules-folder --path"
	return !slices.ContainsFunc(append(shell.Split(c.words, folders).Values(folders), "."), func(folder string) bool {
		return !c.writable(shell.Abs(c.dir, folder))
	})
}

// offlineSwitches are the options and variables with which a package manager fails rather than fetch.
var offlineSwitches = []struct{ names, switches string }{
	{"npm pnpm yarn", "--offline --offline=true npm_config_offline=true NPM_CONFIG_OFFLINE=true"},
	{"yarn", "YARN_ENABLE_NETWORK=0 YARN_ENABLE_NETWORK=false"},
	{"pip pip-sync", "--no-index PIP_NO_INDEX=1 PIP_NO_INDEX=true"},
	{"uv", "--offline --no-index UV_OFFLINE=1 UV_OFFLINE=true"},
	{"cargo", "--offline --frozen CARGO_NET_OFFLINE=true"},
	{"go", "GOPROXY=off"},
	{"mvn mvnw", "-o --offline"},
	{"gradle gradlew dart flutter", "--offline"},
	{"bundle bundler", "--local"},
	{"composer", "COMPOSER_DISABLE_NETWORK=1"},
}

// isOffline reports whether a package manager is told to stay offline, and no other word takes that back.
func (c *call) isOffline() bool {
	words := c.words
	if c.command.Wrapper { // They may be those of the program that it starts.
		words = nil
	} else if end := slices.Index(words, "--"); end >= 0 {
		words = words[:end]
	}
	for _, row := range offlineSwitches {
		isSwitch := shell.OneOf(row.switches)
		if c.is(row.names) && slices.ContainsFunc(slices.Concat(words, c.command.Env), isSwitch) {
			return !containsAny(strings.Join(c.words, " "), ":// --no-offline --offline=false") && !slices.Contains(words, "false")
		}
	}
	return false
}

// fetchesPackage finds a runner that is given a package to download, not a program at hand.
func fetchesPackage(c *call) (string, answer) {
	var name string
	switch {
	case c.is("npx bunx"):
		name = c.args.Operand(0)
	case c.name == "go" && shell.Listed("run install", c.args.Operand(0)), c.name == "npm" && shell.Listed("exec x", c.args.Operand(0)):
		name = c.args.Operand(1)
	case c.is("r rscript julia perl"):
		return first(c.words, func(word string) bool {
			return word == "-MCPAN" || c.name != "perl" && (strings.Contains(word, "install.packages(") || strings.Contains(word, "Pkg.add("))
		})
	}
	if strings.LastIndexByte(name, '@') > 0 || strings.HasPrefix(name, "create-") {
		return name, yes
	}
	return "", no
}
