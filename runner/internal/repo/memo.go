package repo

import "sync"

// memo remembers answers, but not errors. Callers that ask the same at once wait for one answer.
type memo[K comparable, V any] struct{ answers sync.Map }

func (m *memo[K, V]) get(key K, find func() (V, error)) (_ V, err error) {
	type answer struct {
		sync.Mutex
		known bool
		value V
	}
	stored, _ := m.answers.LoadOrStore(key, &answer{})
	a := stored.(*answer)
	a.Lock()
	defer a.Unlock()
	if !a.known {
		a.value, err = find()
		a.known = err == nil
	}
	return a.value, err
}
