package report

import "seconder/artifacts"

// FileLines says in a line for each file what happens to it.
func FileLines(files []artifacts.FileStat) (lines []string) {
	for _, f := range files {
		lines = append(lines, oneLine(f.String()))
	}
	return lines
}
