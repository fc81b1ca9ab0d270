package steps

import (
	"context"
	"fmt"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/result"
	"seconder/runner/internal/workspace"
)

// instruct has a builder work until it gives a Claim, or has been asked for one in vain.
func instruct(ctx context.Context, env Env, w *workspace.Workspace, subject Subject, builder agent.Agent, task Task) (artifacts.Claim, string, error) {
	reader := result.Reader{Mark: result.NewMark(), Subject: subject.texts()}
	opening, err := BuildPrompt(subject, builder, task, reader.Mark, "")
	if err != nil {
		return "", "", err
	}
	c, err := env.Agents.Open(ctx, w, builder, 1, builder.Name)
	if err != nil {
		return "", "", err
	}
	defer c.Close()

	answer, err := c.Begin(ctx, opening.String())
	claim, report, fault := reader.Claim(answer)
	if err == nil && fault != nil {
		env.Log.Phase(fmt.Sprintf("asking %s for its claim: %v", builder.Model().Name, fault))
		answer, err = c.Continue(ctx, "repair", prompt.GoOn(fault, "", reader.Mark))
		reader.AfterRepair = true
		var more string
		if claim, more, _ = reader.Claim(answer); !strings.Contains(report, more) {
			report = strings.TrimSpace(report + "\n\n" + more)
		}
	}
	if err != nil {
		claim = "" // The turn did not end, so nothing in it is the builder's last word.
	}
	return claim, report, err
}
