package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/result"
	"seconder/runner/internal/workspace"
)

// instruct has a builder work until it gives a Claim, or has been asked for one in vain. The Candidate has no patch yet.
func instruct(ctx context.Context, env Env, w *workspace.Workspace, subject Subject, builder agent.Agent, task Task) (told artifacts.Candidate, _ error) {
	reader := result.Reader{Mark: result.NewMark(), Subject: subject.texts()}
	opening, err := BuildPrompt(subject, builder, task, reader.Mark, "")
	if err != nil {
		return told, err
	}
	c, err := env.Agents.Open(ctx, w, builder, 1, builder.Name)
	if err != nil {
		return told, err
	}
	defer c.Close()

	// A builder gets this many turns for overflows and waits, and one more to repair its answer.
	const most = 6
	var reports []string
	answer, err := c.Begin(ctx, opening.String())
	for turn, notes := 2, ""; ; turn++ {
		claim, report, fault := reader.Claim(answer, c.Said()...)
		if report != "" && !slices.Contains(reports, report) {
			reports = append(reports, report)
		}
		commands := ""
		if err == nil && fault != nil && turn <= most {
			commands = c.AwaitBackground(ctx)
		}
		switch {
		// If it did nothing since the last overflow, a new conversation would be too long as well.
		case errors.Is(err, opencode.Overflow) && turn <= most && (turn == 2 || c.Notes() != notes):
			env.Log.Phase("the conversation has grown too long, so a new one goes on with the work")
			notes, reader.Mark = c.Notes(), result.NewMark()
			if opening, err = BuildPrompt(subject, builder, task, reader.Mark, notes); err == nil {
				answer, err = c.Restart(ctx, fmt.Sprint("turn-", turn), opening.String())
			}
		case err != nil: // The turn did not end, so nothing in it is the builder's last word.
			return artifacts.Candidate{Report: strings.Join(reports, "\n\n")}, err
		case commands != "":
			reports = nil
			answer, err = c.Continue(ctx, fmt.Sprint("turn-", turn), prompt.GoOn(fault, commands, reader.Mark))
		case fault != nil && !reader.AfterRepair:
			env.Log.Phase(fmt.Sprintf("asking %s for its claim: %v", builder.Model().Name, fault))
			reader.AfterRepair = true
			answer, err = c.Continue(ctx, "repair", prompt.GoOn(fault, "", reader.Mark))
		default:
			// Only waiting could tell a server from a command that has files left to write.
			for _, command := range c.StillRunning() {
				told.Limitations = append(told.Limitations, fmt.Sprintf("Still running when the builder ended, so the patch lacks whatever it had yet to write: %.200s", command))
			}
			told.Claim, told.Report = claim, strings.Join(reports, "\n\n")
			return told, nil
		}
	}
}
