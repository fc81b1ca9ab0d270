package agent

import (
	"context"
	"errors"
	"strings"

	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
)

// ask takes a turn. If the model gives no answer or is caught in a loop, it is told so, once for each.
// What the turns said is joined, so that an objection in one that failed is not lost.
func (c *Conversation) ask(ctx context.Context, name, text string) (string, error) {
	notices := map[opencode.Cause]string{opencode.NoAnswer: prompt.NoAnswer, opencode.Looping: prompt.Looping}
	answer, err := c.turn(ctx, name, text)
	for {
		cause, _ := errors.AsType[opencode.Cause](err)
		notice, more := notices[cause], ""
		if cause == opencode.PromptCut {
			return "", err // Not even an objection counts from a model that did not see the subject.
		} else if notice == "" {
			return answer, err
		}
		delete(notices, cause)
		c.driver.Log.Phase(string(cause) + " from " + c.model.Name + ", so it is told and gets one more turn")
		name += "-again"
		more, err = c.turn(ctx, name, prompt.Again(notice, text))
		answer = strings.TrimSpace(answer + "\n\n" + more)
	}
}
