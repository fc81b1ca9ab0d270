package policy

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

func parseTOML(name string, data []byte) ([]entry, error) {
	d, err := newDocument(name, data, maxTOMLBytes)
	if err != nil || d.text == "" {
		return nil, err
	}
	// Only the decoder finds every fault, such as a key given twice; only the parser knows each key's line.
	if err := toml.Unmarshal([]byte(d.text), new(map[string]any)); err != nil {
		return nil, d.syntaxFault(err)
	}
	var parser unstable.Parser
	parser.Reset([]byte(d.text))
	for table := ""; parser.NextExpression(); {
		switch node := parser.Expression(); node.Kind {
		case unstable.Table:
			table = d.addHeader(node, opensTable)
		case unstable.ArrayTable:
			table = d.addHeader(node, opensItem)
		default:
			d.addPair(table, node)
		}
	}
	return d.entries, parser.Error()
}

func (d *document) syntaxFault(err error) error {
	at, message := origin{file: d.last.file}, errors.New(strings.TrimPrefix(err.Error(), "toml: "))
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		at.line, _ = fault.Position()
		line := strings.Split(d.text+"\n", "\n")[at.line-1]
		if key, _, ok := strings.Cut(line, "="); ok {
			return at.fault(fmt.Sprintf("%.60s", strings.TrimSpace(key)), message)
		}
	}
	return fmt.Errorf("%s: %w", at, message)
}

func (d *document) entryOf(table string, node *unstable.Node, value any) entry {
	e := entry{key: table, value: value}
	for names := node.Key(); names.Next(); {
		e.key, e.origin = join(e.key, string(names.Node().Data)), d.at(int(names.Node().Raw.Offset))
	}
	return e
}

func (d *document) addHeader(node *unstable.Node, opens mark) (table string) {
	header := d.entryOf("", node, opens)
	d.entries = append(d.entries, header)
	return header.key
}

func (d *document) addPair(table string, pair *unstable.Node) {
	value := pair.Value()
	e := d.entryOf(table, pair, opensTable)
	switch {
	case value.Kind == unstable.InlineTable:
		d.addInline(e, value)
	case value.Kind == unstable.Array && value.Child() != nil && value.Child().Kind == unstable.InlineTable:
		e.value = opensItem
		for items := value.Children(); items.Next(); {
			d.addInline(e, items.Node())
		}
	default:
		e.value = tomlValue(value)
		d.entries = append(d.entries, e)
	}
}

func (d *document) addInline(header entry, table *unstable.Node) {
	if table.Kind != unstable.InlineTable {
		header.value = otherValue
		d.entries = append(d.entries, header)
		return
	}
	d.entries = append(d.entries, header)
	for pairs := table.Children(); pairs.Next(); {
		d.addPair(header.key, pairs.Node())
	}
}

func tomlValue(node *unstable.Node) any {
	switch data := string(node.Data); node.Kind {
	case unstable.String:
		return data
	case unstable.Bool:
		return data == "true"
	case unstable.Integer:
		if n, err := strconv.ParseInt(data, 0, 64); err == nil {
			return float64(n)
		}
	case unstable.Float:
		if n, err := strconv.ParseFloat(data, 64); err == nil {
			return n
		}
	case unstable.Array:
		list := []string{}
		for items := node.Children(); items.Next(); {
			if items.Node().Kind != unstable.String {
				return otherValue
			}
			list = append(list, string(items.Node().Data))
		}
		return list
	}
	return otherValue
}
