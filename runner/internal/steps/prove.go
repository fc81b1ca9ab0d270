package steps

import (
	"context"
	"fmt"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/workspace"
)

// Commands are the user's own, which the runner runs. Either may be "".
type Commands struct{ Setup, Proof string }

// Prove runs the user's command in a new Workspace, which holds the Subject's tree and nothing else that a builder left.
func Prove(ctx context.Context, env Env, subject Subject, commands Commands) (*artifacts.Proof, error) {
	w, err := setUp(ctx, env, "builder", subject, commands.Setup, workspace.Access{Write: true, Execute: true, Tokens: true})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	env.Log.Phase("proving: " + commands.Proof)
	status, err := logged(ctx, env, w.Box.Run, commands.Proof, artifacts.ProofFile)
	if err != nil {
		return nil, fmt.Errorf("run the proof: %w", err)
	}
	return &artifacts.Proof{Command: commands.Proof, Exit: status}, nil
}

// setUp opens a Workspace on the Subject's tree. The set-up command has the network, so
// it runs first, on the base alone, where there is nothing that a model wrote.
func setUp(ctx context.Context, env Env, name string, subject Subject, command string, access workspace.Access) (*workspace.Workspace, error) {
	w, err := env.Workspaces.Open(ctx, name, subject.Base, access)
	if err != nil {
		return nil, err
	}
	if command != "" {
		err = runSetup(ctx, env, w, command)
	}
	if err == nil && subject.Tree != subject.Base {
		err = w.Checkout.Switch(ctx, subject.Base, subject.Tree)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func runSetup(ctx context.Context, env Env, w *workspace.Workspace, command string) error {
	env.Log.Phase("setting up: " + command)
	status, err := logged(ctx, env, w.Box.Setup, command, artifacts.SetupFile)
	if err != nil || status == 0 {
		return err
	}
	folder := env.Log.Folder()
	lines := strings.Split(strings.TrimSpace(folder.Tail(artifacts.SetupFile)), "\n")
	return fmt.Errorf("--setup ended with status %d; mend the command. The end of %s:\n%s",
		status, folder.Path(artifacts.SetupFile), strings.Join(lines[max(0, len(lines)-10):], "\n"))
}

// logged runs one of the user's own commands, with its output in a file of the round.
func logged(ctx context.Context, env Env, run func(context.Context, sandbox.Call) (int, error), command, name string) (int, error) {
	log, err := env.Log.Folder().Append(name)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	return run(ctx, sandbox.Call{Args: []string{"bash", "-c", command}, Stdout: log, Stderr: log})
}
