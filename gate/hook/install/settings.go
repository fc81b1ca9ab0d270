package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

const bom = "\ufeff"

// settings is a host's JSON file, split so that an edit leaves the bytes around the object alone.
type settings struct{ head, object, tail string }

func (s settings) String() string { return s.head + s.object + s.tail }

func parseSettings(text string) (settings, error) {
	rest := strings.TrimLeft(strings.TrimPrefix(text, bom), space)
	object := strings.TrimRight(rest, space)
	s := settings{text[:len(text)-len(rest)], object, rest[len(object):]}
	if object == "" {
		return s, nil
	}
	if err, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(object), new(json.RawMessage))); ok {
		line := 1 + strings.Count(s.head+object[:err.Offset], "\n")
		return s, fmt.Errorf("line %d is not valid JSON (%w); mend it and try again", line, err)
	}
	if !gjson.Parse(object).IsObject() {
		return s, errors.New("holds no JSON object; mend it and try again")
	}
	return s, errors.Join(s.check("", "hooks", '{'), s.check("hooks", "PreToolUse", '['))
}

// check refuses a key of the wrong type, or a repeated one, of which the host would read only the last.
func (s settings) check(parent, key string, opener byte) (err error) {
	seen := false
	s.at(parent).ForEach(func(name, value gjson.Result) bool {
		if name.Str == key && (seen || value.Raw[0] != opener) {
			err = fmt.Errorf("%q must appear once, with a value that starts with %c; mend it and try again", key, opener)
		}
		seen = seen || name.Str == key
		return true
	})
	return err
}

func (s settings) at(path string) node {
	if path == "" {
		return node{s.object, gjson.Parse(s.object)}
	}
	return node{s.object, gjson.Get(s.object, path)}
}

// A place is the path of each part that leads to one of seconder's handlers.
type place [theHandler + 1]string

const listPath = "hooks.PreToolUse"

func (s settings) find() (paths place, made part, found bool) {
	for i, group := range s.at(listPath).Array() {
		if !group.IsObject() || !group.Get("hooks").IsArray() {
			continue
		}
		for j, handler := range group.Get("hooks").Array() {
			if made, ours := madeBy(handler.Get("command").Str); ours {
				path := fmt.Sprintf("%s.%d", listPath, i)
				return place{"", "", "hooks", listPath, path, path + ".hooks", fmt.Sprintf("%s.hooks.%d", path, j)}, made, true
			}
		}
	}
	return place{}, 0, false
}

// add puts the entry last, or updates it where it stands: Codex knows a trusted hook by its position.
func (e entry) add(file File) (File, error) {
	s, err := parseSettings(file.Text)
	if err != nil {
		return file, err
	}
	if s.at("disableAllHooks").Bool() {
		return file, errors.New("disableAllHooks is set, so the gate would never run; remove that setting")
	}
	if paths, made, found := s.find(); found {
		if path := paths[theHandler] + ".command"; s.at(path).Str != e.command(made) {
			s.object, err = sjson.SetRaw(s.object, path, encode(e.command(made)))
		}
		if path := paths[theGroup] + ".matcher"; err == nil && e.widens(s.at(path).Str) {
			if len(s.at(paths[theHandlers]).members()) > 1 { // The user's own handlers must keep their matcher.
				if file, err = removeEntries(file); err != nil {
					return file, err
				}
				return e.add(file)
			}
			s.object, err = sjson.SetRaw(s.object, path, encode(e.matcher))
		}
		return file.with(s.String()), err
	}
	made := theHooks
	if s.object == "" {
		made, s.object, s.tail = theObject, "{}", "\n"
	}
	switch {
	case s.at(listPath).Exists():
		s.object = s.at(listPath).add("", e.group(theGroup))
	case s.at("hooks").Exists():
		s.object = s.at("hooks").add("PreToolUse", "["+e.group(theList)+"]")
	case !file.Exists:
		made = theFile
		fallthrough
	default:
		s.object = s.at("").add("hooks", `{"PreToolUse": [`+e.group(made)+"]}")
	}
	return file.with(s.String()), nil
}

// removeEntries cuts each of seconder's handlers, with the parts made for it that hold nothing else.
func removeEntries(file File) (File, error) {
	s, err := parseSettings(file.Text)
	paths, made, found := s.find()
	if err != nil || !found {
		return file, err
	}
	if file.linked {
		made = max(made, theHooks) // The link is the user's, and must still lead to settings.
	}
	alone := func(p part) bool { return p <= theObject || p == theHandlers || len(s.at(paths[p-1]).members()) == 1 }
	outermost := theHandler
	for outermost > made && alone(outermost) {
		outermost--
	}
	switch outermost {
	case theFile:
		return File{}, nil
	case theObject:
		return file.with(s.head), nil
	}
	gone := s.at(paths[outermost])
	s.object = s.at(paths[outermost-1]).cut(gone.Index + len(gone.Raw))
	return removeEntries(file.with(s.String()))
}
