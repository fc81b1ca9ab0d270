package agent

import (
	"context"
	"errors"

	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
)

// insist takes a turn. If the model gives no answer or is caught in a loop, it is told so, once for each.
func (c *Conversation) insist(ctx context.Context, name, text string) (string, error) {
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
		c.driver.Log.Phase(string(cause) + " from " + c.Model().Name + ", so it is told and gets one more turn")
		name += "-again"
		more, err = c.turn(ctx, name, prompt.Again(notice, text))
		answer = join(answer, more)
	}
}
