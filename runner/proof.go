package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/workspace"
	"seconder/runner/sandbox"
)

// setUp opens a builder's workplace, runs --setup on the user's files, and lays the work so far over them.
func (r *Run) setUp(ctx context.Context) (*workspace.Workspace, error) {
	w, err := r.pool.Open(ctx, "builder", r.snapshot.Tree, workspace.Access{Write: true, Execute: true})
	if err != nil {
		return nil, err
	}
	if err = r.runSetup(ctx, w); err == nil && r.tree != r.snapshot.Tree {
		err = w.Checkout.Switch(ctx, r.snapshot.Tree, r.tree)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (r *Run) runSetup(ctx context.Context, w *workspace.Workspace) error {
	if r.settings.Setup == "" {
		return nil
	}
	r.journal.phase("setting up: " + r.settings.Setup)
	status, err := r.logged(ctx, w.Box.Setup, r.settings.Setup, artifacts.SetupFile)
	if err == nil && status != 0 {
		log := r.roundFolder().Path(artifacts.SetupFile)
		err = fmt.Errorf("--setup ended with status %d; mend the command. The end of %s:\n%s", status, log, lastLines(logTail(log), 10))
	}
	return err
}

// prove runs the user's command in a new workplace, which holds the patch and nothing else that the builder left.
func (r *Run) prove(ctx context.Context) error {
	if r.settings.Proof == "" {
		return nil
	}
	w, err := r.setUp(ctx)
	if err != nil {
		return err
	}
	defer w.Close()
	r.journal.phase("proving: " + r.settings.Proof)
	status, err := r.logged(ctx, w.Box.Run, r.settings.Proof, artifacts.ProofFile)
	if err != nil {
		return fmt.Errorf("run the proof: %w", err)
	}
	r.record.Proof = &artifacts.Proof{Command: r.settings.Proof, Exit: status}
	return nil
}

func (r *Run) proofFailed() bool { return r.record.Proof != nil && r.record.Proof.Exit != 0 }

// logged runs one of the user's own commands, with its output in a file of the round.
func (r *Run) logged(ctx context.Context, run func(context.Context, sandbox.Call) (int, error), command, name string) (int, error) {
	log, err := r.roundFolder().Append(name)
	if err != nil {
		return 0, err
	}
	defer log.Close()
	return run(ctx, sandbox.Call{Args: []string{"bash", "-c", command}, Stdout: log, Stderr: log})
}

// logTail reads the end of a log, where a test run says what failed.
func logTail(path string) string {
	const size = 16 << 10
	log, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer log.Close()
	_, _ = log.Seek(-size, io.SeekEnd) // A shorter log is read from its start.
	tail, _ := io.ReadAll(io.LimitReader(log, size))
	return strings.ToValidUTF8(string(tail), "")
}

func lastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
