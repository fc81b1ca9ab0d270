package install

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

const space = " \t\r\n"

// A node is a JSON object or array within a document's text.
type node struct {
	doc string
	gjson.Result
}

// A member is where one item of a node lies in the document, with its key if it has one.
type member struct{ start, end int }

func (n node) members() (members []member) {
	n.ForEach(func(key, value gjson.Result) bool {
		start := value.Index
		if n.IsObject() {
			start = key.Index
		}
		members = append(members, member{start, value.Index + len(value.Raw)})
		return true
	})
	return members
}

// newline is a line break and the indentation of the line on which the node starts.
func (n node) newline() string {
	line := n.doc[strings.LastIndex(n.doc[:n.Index], "\n")+1:]
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	if strings.Contains(n.doc, "\r\n") {
		return "\r\n" + indent
	}
	return "\n" + indent
}

// step is the document's unit of indentation.
func (n node) step() string {
	for line := range strings.Lines(n.doc) {
		if text := strings.TrimLeft(line, " \t"); len(text) < len(line) && strings.Trim(text, space) != "" {
			return line[:len(line)-len(text)]
		}
	}
	return "  "
}

// add returns the document with a last member in the node, laid out like its
// neighbours. It only inserts, so that cut can give the same bytes back.
func (n node) add(key, value string) string {
	at, lead, trail := n.Index+1, n.newline()+n.step(), n.newline()
	if members := n.members(); len(members) > 0 {
		last := members[len(members)-1]
		at, lead, trail = last.end, ","+n.doc[len(strings.TrimRight(n.doc[:last.start], space)):last.start], ""
	}
	if end := strings.LastIndex(lead, "\n"); end >= 0 {
		var indented bytes.Buffer
		_ = json.Indent(&indented, []byte(value), lead[end+1:], n.step()) // The value is seconder's own.
		value = strings.ReplaceAll(indented.String(), "\n", strings.TrimRight(n.newline(), " \t"))
	}
	if n.IsObject() {
		value = encode(key) + ": " + value
	}
	return n.doc[:at] + lead + value + trail + n.doc[at:]
}

// cut returns the document without the node's member that ends at that offset.
func (n node) cut(end int) string {
	members := n.members()
	if len(members) == 1 {
		return n.doc[:n.Index+1] + strings.TrimPrefix(n.doc[end:], n.newline())
	}
	for i, previous := range members[:len(members)-1] {
		if members[i+1].end == end {
			return n.doc[:previous.end] + n.doc[end:]
		}
	}
	return n.doc[:members[0].start] + n.doc[members[1].start:]
}

// encode leaves & and > as they are, so that a shell line in a settings file can be read.
func encode[T string | []string](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // Strings always encode.
	return strings.TrimSpace(text.String())
}
