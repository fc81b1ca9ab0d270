package rules

import (
	"path"
	"strings"

	"seconder/gate/shell"
)

// guess notes what a program that the table lacks is likely to use: it may read
// any operand, and uses the files that the customary options name.
func (c *call) guess() {
	c.args = shell.Split(c.words, "--exclude --ignore --ignore-pattern --ignore-glob --grep --filter -k")
	c.guessOptions()
	for _, operand := range c.args.Operands {
		if !c.command.Wrapper && (c.command.Script == nil || operand != c.command.Script.Text) {
			c.reads(operand)
		}
	}
}

func (c *call) guessOptions() {
	for i, word := range c.words {
		option, value, attached := strings.Cut(word, "=")
		if !attached && i+1 < len(c.words) {
			value = c.words[i+1]
		}
		switch {
		case option == "--env-file":
			c.reads(value)
		case c.command.Wrapper: // The other words are another command's.
		case isOutputOption(option) && !strings.HasPrefix(value, shell.Unknown):
			if kind, file, ok := strings.Cut(value, ":"); ok && len(kind) > 1 && !strings.HasPrefix(file, "//") { // html:DIR
				value = file
			}
			c.writes(value)
		case attached && shell.Listed("--config --file --input --env --dotenv --key", option):
			c.reads(value)
		case shell.Listed("-r --require --import", option) && value == "dotenv/config":
			c.reads(".env")
		}
	}
}

// sync is copied for rsync and scp, where host:path is on another machine.
func (c *call) sync(operands []string) {
	for i, operand := range operands {
		switch host, _, remote := strings.Cut(operand, ":"); {
		case remote && !strings.Contains(host, "/"):
			c.connects(operand)
		case i > 0 && i == len(operands)-1 && c.args.Has(rsyncDeletes) && !c.args.Has("-n --dry-run"):
			c.removes(operand)
		case i > 0 && i == len(operands)-1:
			c.writes(operand)
		default:
			c.reads(operand)
		}
	}
}

func (c *call) find() {
	search := shell.SplitFind(c.words)
	deletes, selects := false, false
	for _, term := range search.Terms {
		deletes = deletes || term[0] == "-delete"
		selects = selects || strings.HasPrefix(term[0], "-") && !shell.Listed("-delete -depth -xdev -print", term[0])
		if shell.Listed("-fprint -fprint0 -fprintf -fls", term[0]) {
			c.writes(term[1:]...)
		}
	}
	if deletes && selects {
		c.removes(search.Found()...)
	} else if deletes {
		c.removes(search.Roots...)
	}
}

// sedFiles notes the files of the commands r and w at the end of a sed script.
func (c *call) sedFiles() {
	scripts := c.args.Values("-e --expression")
	if len(scripts) == 0 {
		scripts = []string{c.args.Operand(0)}
	}
	for _, script := range scripts {
		command, file, _ := strings.Cut(script, " ")
		address := strings.TrimRight(command, "rwRWgp")
		if strings.Trim(address, "0123456789,$") != "" && !strings.HasSuffix(address, "/") || strings.HasSuffix(file, "/") || path.Base(file) == "g" {
			continue
		}
		if strings.HasSuffix(command, "w") {
			c.writes(file)
		} else if strings.HasSuffix(command, "r") {
			c.reads(file)
		}
	}
}
