package agent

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
	Key   string `json:"key"` // the topic of its conversation
	ID    string `json:"id"`
	Dir   string `json:"dir"`   // where OpenCode works, whatever it is told later
	Bytes int    `json:"bytes"` // about how much of the model's context it fills
}

// Sessions is the stored list of a run's sessions. It is safe for concurrent use.
type Sessions struct {
	folder artifacts.Folder
	mu     sync.Mutex
	all    []session
}

// LoadSessions reads the list, which a new run does not have yet.
func LoadSessions(folder artifacts.Folder) (*Sessions, error) {
	s := &Sessions{folder: folder}
	if err := folder.Read(artifacts.SessionsFile, &s.all); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w; delete it to go on in a new conversation", folder.Path(artifacts.SessionsFile), err)
	}
	return s, nil
}

// IDs returns OpenCode's ids of all the sessions.
func (s *Sessions) IDs() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, found := range s.all {
		ids = append(ids, found.ID)
	}
	return ids
}

// latest returns the newest session of a conversation, with no ID if there is none.
func (s *Sessions) latest(key string) session {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, found := range slices.Backward(s.all) {
		if found.Key == key {
			return found
		}
	}
	return session{Key: key}
}

func (s *Sessions) put(latest session) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(slices.DeleteFunc(s.all, func(old session) bool { return old.ID == latest.ID }), latest)
	return s.folder.Write(artifacts.SessionsFile, artifacts.Printable(s.all))
}
