package related

import (
	"math"
	"path"
	"slices"
)

// weighHistory counts a commit for less the older it is, and the more files it has.
func weighHistory(files, anchors []*file, log [][]string) {
	commits := filesOf(log, slices.Concat(files, anchors))
	for age, commit := range commits {
		for _, f := range commit {
			f.evidence[busy].strength += 1 / (1 + float64(age)/3) / (1 + float64(age)/10) / math.Sqrt(float64(len(commit)))
		}
	}
	for _, a := range anchors {
		total, shared, times := 0.3, map[*file]float64{}, map[*file]int{} // With few commits, a share says little.
		for age, commit := range commits {
			if len(commit) > 1 && slices.Contains(commit, a) {
				weight := 1 / (1 + float64(age)/300) / float64(len(commit))
				total += weight
				for _, f := range commit {
					shared[f], times[f] = shared[f]+weight, times[f]+1
				}
			}
		}
		for f, sum := range shared {
			e := &f.evidence[together]
			if e.strength += sum / total / float64(len(anchors)); e.subject == "" && times[f] > 1 {
				e.subject = a.path
			}
		}
	}
}

// filesOf turns each commit's paths into today's files. A path that is gone
// is taken to have moved, if just one file has its last element.
func filesOf(log [][]string, files []*file) (commits [][]*file) {
	byPath, byBase := map[string]*file{}, map[string][]*file{}
	for _, f := range files {
		byPath[f.path], byBase[path.Base(f.path)] = f, append(byBase[path.Base(f.path)], f)
		if f.change != nil {
			byPath[f.change.OldPath] = f
		}
	}
	for _, paths := range slices.DeleteFunc(log, func(paths []string) bool { return len(paths) > maxCommitFiles }) {
		var commit []*file
		for _, p := range paths {
			if f := byPath[p]; f != nil {
				commit = append(commit, f)
			} else if moved := byBase[path.Base(p)]; len(moved) == 1 {
				commit = append(commit, moved[0])
			}
		}
		commits = append(commits, commit)
	}
	return commits
}
