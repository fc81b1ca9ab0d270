package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/internal/secret"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/workspace"
)

// sideBySide bounds the OpenCode processes of one run, each of which takes some hundred MB.
const sideBySide = 4

// Engine is what this machine has to run agents with.
type Engine struct {
	program *opencode.Program
	slots   agent.Slots
	level   sandbox.Level
	// Why level is not the one that was asked for. Agents that only read are safe at any level.
	shortfall error
}

// chooseLevel returns the wanted level, or else the best that works here together with the reason.
func chooseLevel(ctx context.Context, want sandbox.Level, env environ.Vars) (level sandbox.Level, shortfall error) {
	level, shortfall = sandbox.Choose(ctx, want, env)
	if shortfall == nil {
		return level, nil
	}
	if want != "" {
		level, _ = chooseLevel(ctx, "", env)
		return level, shortfall
	}
	return sandbox.None, shortfall
}

// findModels looks the named models up, or with no name OpenCode's configured default.
func (in input) findModels(ctx context.Context, names []string) (models []opencode.Model, err error) {
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		model, err := in.engine.program.Model(ctx, name)
		if err != nil {
			return nil, err
		}
		if in.job.Flags.MaxCost != nil && !model.Priced {
			return nil, fmt.Errorf("--max-cost cannot limit %s, since OpenCode has no price for it; use --max-steps, or give the model a cost in OpenCode's configuration", model.Name)
		}
		if !slices.ContainsFunc(models, func(m opencode.Model) bool { return m.Name == model.Name }) {
			models = append(models, model)
		}
	}
	return models, nil
}

func joinNames(models []opencode.Model) string {
	names := make([]string, len(models))
	for i, model := range models {
		names[i] = model.Name
	}
	return strings.Join(names, ", ")
}

// agentOf returns the instructions and rights of a role, with no model yet.
func agentOf(role artifacts.Role) agent.Agent {
	switch role {
	case artifacts.Builder:
		return agent.Agent{Name: string(role), System: prompt.Builder + "\n" + prompt.Workspace, Access: workspace.Access{Write: true, Execute: true}}
	case artifacts.Inspector:
		return agent.Agent{Name: string(role), System: prompt.Inspector()}
	}
	return agent.Agent{Name: string(role), System: prompt.Reviewer()}
}

// agents returns one agent of a role for each model, each with the fallbacks.
func (in input) agents(role artifacts.Role, models []opencode.Model) []agent.Agent {
	agents := make([]agent.Agent, len(models))
	for i, model := range models {
		agents[i] = agentOf(role)
		others := slices.DeleteFunc(slices.Clone(in.fallbacks), func(m opencode.Model) bool { return m.Name == model.Name })
		agents[i].Models = append([]opencode.Model{model}, others...)
	}
	return agents
}

// reproducers returns a builder with another prompt for each model.
func (in input) reproducers() []agent.Agent {
	agents := in.agents(artifacts.Builder, in.models)
	for i := range agents {
		agents[i].Name, agents[i].System, agents[i].Fresh = "reproducer", prompt.Reproducer+"\n"+prompt.Workspace+in.sandboxNote(), true
	}
	return agents
}

// Profile returns the OpenCode profile of a role, for an agent and a shell of these names.
func Profile(role artifacts.Role, name, shell string, exempt secret.Exempt) ([]byte, error) {
	return agentOf(role).Profile(name, shell, "", exempt)
}
