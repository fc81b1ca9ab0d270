package runner

import (
	"context"
	"fmt"
	"slices"

	"seconder/artifacts"
	"seconder/internal/secret"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/workspace"
)

// findModels looks the named models up, or with no name OpenCode's configured default.
func findModels(ctx context.Context, program *opencode.Program, job Job, names []string) (models []opencode.Model, err error) {
	if len(names) == 0 {
		names = []string{""}
	}
	for _, name := range names {
		switch model, err := program.Model(ctx, name); {
		case err != nil:
			return nil, err
		case job.Flags.MaxCost != nil && !model.Priced:
			return nil, fmt.Errorf("--max-cost cannot limit %s, since OpenCode has no price for it; "+
				"use --max-steps, or give the model a cost in OpenCode's configuration", model.Name)
		case !slices.Contains(modelNames(models), model.Name):
			models = append(models, model)
		}
	}
	return models, nil
}

func modelNames(models []opencode.Model) (names []string) {
	for _, model := range models {
		names = append(names, model.Name)
	}
	return names
}

// agentOf returns the instructions and rights of a role, with no model yet.
func agentOf(role artifacts.Role) agent.Agent {
	builds := role == artifacts.Builder
	return agent.Agent{Name: string(role), System: prompt.System(string(role)), Access: workspace.Access{Write: builds, Execute: builds}}
}

// reproducer is a builder with another prompt.
func reproducer() agent.Agent {
	a := agentOf(artifacts.Builder)
	a.Name, a.System, a.Fresh = "reproducer", prompt.System("reproducer"), true
	return a
}

// agents returns a copy of an agent for each model, each with the fallbacks.
func (in input) agents(a agent.Agent, models []opencode.Model) (agents []agent.Agent) {
	if a.Access.Execute {
		a.System += prompt.Sandbox(in.settings.Egress(), in.settings.Limits(), in.level)
	}
	for _, model := range models {
		others := slices.DeleteFunc(slices.Clone(in.fallbacks), func(m opencode.Model) bool { return m.Name == model.Name })
		a.Models = append([]opencode.Model{model}, others...)
		agents = append(agents, a)
	}
	return agents
}

// Profile returns the OpenCode profile of a role, for an agent and a shell of these names.
func Profile(role artifacts.Role, name, shell string, exempt secret.Exempt) ([]byte, error) {
	return agentOf(role).Profile(name, shell, "", exempt)
}
