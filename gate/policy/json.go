package policy

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"
)

func parseJSON(name string, data []byte) ([]entry, error) {
	d, err := newDocument(name, data, maxJSONBytes)
	if err != nil {
		return nil, err
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(d.text), new(json.RawMessage))); ok {
		return nil, fmt.Errorf("%s: not valid JSON: %w", d.at(max(0, int(fault.Offset)-1)), fault)
	}
	root := gjson.Parse(d.text)
	if !root.IsObject() {
		return nil, fmt.Errorf("%s: must be one JSON object", d.last)
	}
	err = d.addObject("", root)
	return d.entries, err
}

// maxKeyBytes keeps deep nesting, which no known key has, from taking long.
const maxKeyBytes = 200

func (d *document) addObject(table string, object gjson.Result) (err error) {
	seen := map[string]bool{}
	object.ForEach(func(name, value gjson.Result) bool {
		e := entry{join(table, name.Str), jsonValue(value), d.at(name.Index)}
		d.entries = append(d.entries, e)
		switch {
		case seen[name.Str]:
			err = e.fault(e.key, errors.New("is given twice"))
		case value.IsObject() && len(e.key) < maxKeyBytes:
			err = d.addObject(e.key, value)
		}
		seen[name.Str] = true
		return err == nil
	})
	return err
}

func jsonValue(value gjson.Result) any {
	switch {
	case value.IsObject():
		return opensTable
	case value.IsArray():
		list := []string{}
		for _, item := range value.Array() {
			if item.Type != gjson.String {
				return otherValue
			}
			list = append(list, item.Str)
		}
		return list
	case value.Type == gjson.Null:
		return otherValue
	}
	return value.Value()
}
