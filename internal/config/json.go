package config

import (
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
)

// MaxJSONBytes is the most that a JSON file may hold.
const MaxJSONBytes = 64 << 10

// maxKeyBytes keeps deep nesting, which no known key has, from taking long.
const maxKeyBytes = 200

// JSON parses a file, of which name is only shown.
func JSON(name string, data []byte) (*File, error) {
	f, err := newFile(name, data, MaxJSONBytes)
	if err != nil {
		return nil, err
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(f.text, new(json.RawMessage))); ok {
		return nil, f.syntaxFault(max(0, int(fault.Offset)-1), "not valid JSON: "+fault.Error())
	}
	root := gjson.ParseBytes(f.text)
	if !root.IsObject() {
		return nil, f.syntaxFault(0, "must be one JSON object")
	}
	f.unmarshal = func(text []byte, into any) (offset int, err error) {
		err = json.Unmarshal(text, into)
		if fault, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			offset = int(fault.Offset) - 1
		}
		return offset, err
	}
	return f, f.addObject("", root)
}

func (f *File) addObject(table string, object gjson.Result) (err error) {
	object.ForEach(func(name, value gjson.Result) bool {
		key := join(table, name.Str)
		f.add(key, name.Index)
		switch {
		case value.Type == gjson.Number:
			f.makeWhole(value.Index, len(value.Raw))
		case value.Type == gjson.Null: // The decoder would pass over it.
			err = f.syntaxFault(name.Index, key+": cannot be null; give it a value, or leave it out")
		case value.IsObject() && len(key) < maxKeyBytes:
			err = f.addObject(key, value)
		}
		return err == nil
	})
	return err
}
