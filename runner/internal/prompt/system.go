package prompt

import (
	"embed"
	"fmt"
	"strings"

	"seconder/runner/internal/egress"
	"seconder/runner/internal/sandbox"
)

//go:embed *.md
var texts embed.FS

func text(name string) string {
	data, _ := texts.ReadFile(name + ".md") // The names are constants.
	return string(data)
}

// System returns the standing instructions of a reviewer, an inspector, a builder or a reproducer.
func System(agent string) string {
	if agent == "reviewer" || agent == "inspector" {
		return text(agent) + "\n" + text("findings")
	}
	return text(agent) + "\n" + text("workspace")
}

// Sandbox returns a paragraph for the standing instructions of an agent that executes commands.
func Sandbox(network egress.Policy, limits sandbox.Limits, level sandbox.Level) string {
	var text []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			text = append(text, fmt.Sprintf(format, args...))
		}
	}
	add(!network.Open(), "You have no network, so work with the dependencies that are there.")
	add(network.Registries, "You can reach the user's Go, npm, pip, Cargo and Maven registries, and may add dependencies to the project, but install nothing globally. "+
		"Declare each in the project's manifest and lock file: your installs are not kept, and the work is tested with what those declare.")
	add(len(network.Hosts) > 0, "You can reach these hosts, through the proxy in $HTTPS_PROXY: %s.", strings.Join(network.Hosts, ", "))
	for _, port := range network.Services {
		add(true, "The user lends you their own service on localhost:%d.", port)
	}
	add(network.Open(), "You can reach nothing else on the network.")
	add(level != sandbox.None, "Servers that you start on localhost can be reached, also from later calls.")
	add(level == sandbox.Reduced, "There is no UDP, and no /tmp: use $TMPDIR. A link in the working folder must be relative and stay inside it.")
	add(true, "Your commands may use %s in all; one that passes a limit is ended.", limits)
	return "\n\n" + strings.Join(text, " ")
}
