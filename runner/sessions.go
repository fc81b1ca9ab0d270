package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"seconder/artifacts"
)

// session is one of OpenCode's, which a reply continues and drop deletes.
type session struct {
	Key   string `json:"key"` // which of the run's conversations it holds
	ID    string `json:"id"`
	Dir   string `json:"dir"`   // where OpenCode works, whatever it is told later
	Bytes int    `json:"bytes"` // about how much of the model's context it fills
}

// sessions is the stored list of them, safe for concurrent use.
type sessions struct {
	folder artifacts.Folder
	mu     sync.Mutex
	all    []session
}

func loadSessions(folder artifacts.Folder) (*sessions, error) {
	s := &sessions{folder: folder}
	if err := readJSON(folder.Path(artifacts.SessionsFile), &s.all); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w; delete it to go on in a new conversation", folder.Path(artifacts.SessionsFile), err)
	}
	return s, nil
}

// latest returns the newest session of a conversation, with no ID if there is none.
func (s *sessions) latest(key string) session {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, found := range slices.Backward(s.all) {
		if found.Key == key {
			return found
		}
	}
	return session{Key: key}
}

func (s *sessions) put(latest session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(slices.DeleteFunc(s.all, func(old session) bool { return old.ID == latest.ID }), latest)
	return s.folder.Write(artifacts.SessionsFile, artifacts.Printable(s.all))
}
