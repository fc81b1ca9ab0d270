package prompt

import "strings"

// The prompts of the turns that follow one which gave no answer.
const (
	NoAnswer = "Your last message was empty or malformed, so the task is not finished. Go on with it, and end with your answer."
	Looping  = "You were interrupted, because you keep making tool calls that you have already made. Repeating them will tell you nothing new, " +
		"and if you go on the run will be stopped. Try another way, or give your answer with what you know."
)

// Again puts a notice before the form that an earlier prompt ended with.
func Again(notice, earlier string) string {
	if form := strings.LastIndex(earlier, "<SECONDER_RESULT id="); form >= 0 {
		return notice + " The form is the same:\n\n" + earlier[form:]
	}
	return notice
}

// TakeOver is the first prompt of a model that replaces another. Since holds the answers and prompts that followed the opening one.
func TakeOver(opening string, since []string, writes bool) string {
	var parts []string
	if writes {
		parts = append(parts, "Another model began this task, and may have changed files. See `git status` first.")
	}
	for i, text := range append([]string{opening}, since...) {
		if i%2 == 1 {
			text = "Another model began this task. Take its answer as your own earlier one:\n\n" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n")
}
