package runner

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"seconder/internal/realpath"
	"seconder/internal/secret"
	"seconder/runner/internal/steps"
)

// maxPlanBytes bounds a plan, a task and a reply.
const maxPlanBytes = 1 << 20

// Plan is what is to be reviewed or built.
type Plan = steps.Plan

// ReadPlan reads the named file, or stdin for "-".
func (r Runner) ReadPlan(name string, stdin io.Reader) (*Plan, error) {
	if name == "-" {
		return NewPlan(name, stdin)
	}
	return readPlanFile(name, realpath.From(r.Dir, name))
}

func readPlanFile(name, path string) (*Plan, error) {
	// A plan that came with a repository may be a link to anything.
	if secret.KindOf(filepath.ToSlash(realpath.Of(path)), nil) != secret.None {
		return nil, fmt.Errorf("plan %q is a secret file, which no model may see; name the plan itself", name)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w; name a file that holds it, or - for stdin", err)
	}
	defer file.Close()
	plan, err := NewPlan(name, file)
	if info, statErr := file.Stat(); err == nil && statErr == nil && info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/") {
		plan.Path = path
	}
	return plan, err
}

// NewPlan reads a plan from source.
func NewPlan(name string, source io.Reader) (*Plan, error) {
	data, err := io.ReadAll(io.LimitReader(source, maxPlanBytes+1))
	plan := &Plan{Name: name, Bytes: data}
	switch text := plan.Text(); {
	case err != nil:
		return nil, fmt.Errorf("read the plan: %w; name a file that holds it, or - for stdin", err)
	case len(data) > maxPlanBytes:
		return nil, fmt.Errorf("%q is over the limit of %d MiB; split it", name, maxPlanBytes>>20)
	case strings.TrimSpace(text) == "":
		return nil, fmt.Errorf("%q is empty; write down what is to be done", name)
	case strings.ContainsRune(text, 0):
		return nil, fmt.Errorf("%q is not text; save it as UTF-8 text or Markdown", name)
	}
	return plan, nil
}
