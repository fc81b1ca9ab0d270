package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// MaxTOMLBytes is the most that a TOML file may hold.
const MaxTOMLBytes = 1 << 20

const maxDistinctKeys = 1000

// TOML parses a file, of which name is only shown.
func TOML(name string, data []byte) (*File, error) {
	f, err := newFile(name, data, MaxTOMLBytes)
	if err != nil {
		return nil, err
	}
	f.unmarshal = unmarshalTOML
	var parser unstable.Parser
	parser.Reset(f.text)
	for table, items := "", map[string]int{}; parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind == unstable.KeyValue {
			f.addPair(table, node)
			continue
		}
		name, offset := keyOf("", node)
		if table = name; items[name] == 0 {
			f.add(name, offset)
		}
		if node.Kind == unstable.ArrayTable {
			items[name]++
			table = item(name, items[name])
			f.add(table, offset)
		}
	}
	if fault, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		offset, message := int(parser.Range(fault.Highlight).Offset), fault.Message
		if key, _, ok := bytes.Cut(f.text[bytes.LastIndexByte(f.text[:offset], '\n')+1:offset], []byte("=")); ok {
			message = fmt.Sprintf("%.60s: %s", bytes.TrimSpace(key), message)
		}
		return nil, f.syntaxFault(offset, message)
	}
	return f, cmp.Or(parser.Error(), f.checkBounds())
}

// checkBounds refuses keys that no struct could take, over which go-toml would spend minutes.
func (f *File) checkBounds() error {
	distinct := map[string]bool{}
	for _, k := range f.keys {
		list, rest, _ := strings.Cut(k.name, "[")
		_, inItem, _ := strings.Cut(rest, "]")
		if distinct[list+inItem] = true; len(distinct) > maxDistinctKeys || len(k.name) >= maxKeyBytes {
			return f.syntaxFault(k.offset, "has more keys, or a longer one, than a config file can; check that it is the right file")
		}
	}
	return nil
}

func keyOf(table string, node *unstable.Node) (name string, offset int) {
	parts := node.Key()
	for first := true; parts.Next() && (first || len(table) < maxKeyBytes); first = false {
		table, offset = join(table, string(parts.Node().Data)), int(parts.Node().Raw.Offset)
	}
	return table, offset
}

func (f *File) addPair(table string, pair *unstable.Node) {
	name, offset := keyOf(table, pair)
	f.add(name, offset)
	if value := pair.Value(); value.Kind == unstable.Float {
		f.makeWhole(int(value.Raw.Offset), int(value.Raw.Length))
	}
	for n, children := 1, pair.Value().Children(); children.Next() && len(name) < maxKeyBytes; n++ {
		switch child := children.Node(); child.Kind {
		case unstable.KeyValue:
			f.addPair(name, child)
		case unstable.InlineTable:
			f.add(item(name, n), int(child.Raw.Offset))
			for pairs := child.Children(); pairs.Next(); {
				f.addPair(item(name, n), pairs.Node())
			}
		}
	}
}

func unmarshalTOML(text []byte, into any) (offset int, err error) {
	err = toml.NewDecoder(bytes.NewReader(text)).EnableUnmarshalerInterface().Decode(into)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		offset = len(bytes.Join(bytes.SplitAfter(text, []byte("\n"))[:line-1], nil)) + column - 1
	}
	return offset, err
}
