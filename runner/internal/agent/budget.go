package agent

import (
	"fmt"
	"sync"

	"seconder/artifacts"
)

// Budget is what one command may spend on models. A cap of 0 is none. It is safe for concurrent use.
type Budget struct {
	MaxSteps int
	MaxCost  float64

	mu    sync.Mutex
	spent artifacts.Usage
}

func (b *Budget) spend(usage artifacts.Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent = b.spent.Plus(usage)
}

// check returns an error once no model may be asked for more.
func (b *Budget) check() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	const rounding = 1e-9
	switch {
	case b.MaxCost > 0 && b.spent.Cost >= b.MaxCost-rounding:
		return fmt.Errorf("reached the cap of $%g; allow more with --max-cost", b.MaxCost)
	case b.MaxSteps > 0 && b.spent.Steps >= b.MaxSteps:
		return fmt.Errorf("reached the cap of %d steps; allow more with --max-steps", b.MaxSteps)
	}
	return nil
}
