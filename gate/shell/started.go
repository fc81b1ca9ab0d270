package shell

// Started returns the command at index i of a line, and after it those that it starts as a wrapper.
func Started(commands []Command, i int) []Command {
	end := i + 1
	for end < len(commands) && len(commands[end].Via) > len(commands[i].Via) {
		end++
	}
	return commands[i:end]
}
