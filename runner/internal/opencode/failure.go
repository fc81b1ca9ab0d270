package opencode

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Cause is why a model gave no answer, where the caller may be able to do
// something about it. Run's error wraps it: errors.Is(err, opencode.Overflow).
type Cause string

// The causes.
const (
	NoQuota    Cause = "no quota or credit"
	KeyRefused Cause = "key refused"
	Down       Cause = "provider down"    // it keeps failing, cannot be reached, or is silent
	NoTools    Cause = "no tool calls"    // the model or its server refuses a request that offers tools
	Overflow   Cause = "context overflow" // the session cannot go on, but a new one can
	PromptCut  Cause = "prompt cut"       // the provider dropped part of the prompt, and said nothing
	NoAnswer   Cause = "no answer"        // the last message is empty, only thoughts, or a garbled tool call; the session can go on
	Looping    Cause = "repeated calls"   // the model kept repeating its tool calls; the session can go on
)

func (c Cause) Error() string { return string(c) }

// errorf returns an error that wraps the cause without quoting it.
func (c Cause) errorf(format string, args ...any) error {
	return fmt.Errorf("%s%.0w", fmt.Sprintf(format, args...), c)
}

// Unavailable reports whether err means that the provider will not answer now, though another might.
func Unavailable(err error) bool {
	return errors.Is(err, NoQuota) || errors.Is(err, KeyRefused) || errors.Is(err, Down)
}

// failure is an error as OpenCode reports it.
type failure struct {
	kind, message string
	status        int64
}

func readFailure(err gjson.Result) failure {
	return failure{err.Get("type").Str, err.Get("message").Str, err.Get("status").Int()}
}

// Providers' words for what OpenCode does not tell apart: to it, an empty account at Anthropic and
// every overflow are invalid requests. A plain rate limit often mentions billing and tokens too.
const (
	noQuotaWords = `credit balance|insufficient[ _](credit|fund|balance|quota)|(out of|no|available|more) credits?\b|exceeded your (current|daily|monthly)` +
		`|quota (is |has been )?(exceeded|exhausted)|(usage|spend|spending) limits?\b|budget (has been )?exceeded`
	overflowWords = `context[ _](length|window|size|limit)|maximum (prompt|input) length|(prompt|input) (is )?too (long|large)|too many (input )?tokens` +
		`|(input|prompt) (token count|tokens?|length).* exceeds|token limit|reduce the length|request (entity )?too large`
	noToolsWords = `tool(s param| choice) requires --|not support tool|endpoints found that support tool` // llama.cpp, vLLM, Ollama, OpenRouter
	garbledWords = `MALFORMED_|_TOOL_CALLS?\b`                                                            // Gemini's finish reasons
	stalledWords = `timed out waiting for (\w+ data|response headers)|SSE read timed out`                 // OpenCode's own, for its time-outs
)

func (f failure) says(words string) bool {
	return regexp.MustCompile("(?i)" + words).MatchString(f.message)
}

// cause is "" for a failure that no Cause describes.
func (f failure) cause() Cause {
	kind, ofProvider := strings.CutPrefix(f.kind, "provider.")
	limited := kind == "rate-limit" || f.status == http.StatusTooManyRequests
	switch {
	case !ofProvider || kind == "content-filter":
		return ""
	case kind == "quota" || strings.HasSuffix(kind, "-limit") && kind != "rate-limit" || f.says(noQuotaWords): // such as "budget-limit"
		return NoQuota
	case f.status == http.StatusOK && f.says(garbledWords):
		return NoAnswer
	case f.says(noToolsWords):
		return NoTools
	case kind == "auth":
		return KeyRefused
	case f.status == http.StatusRequestEntityTooLarge || !limited && f.says(overflowWords):
		return Overflow
	case limited || kind == "internal" || kind == "transport" || kind == "timeout" || kind == "invalid-output" || kind == "unknown":
		return Down
	}
	return ""
}

// explain puts the failure into words that end with the next step.
func (f failure) explain(model Model, retried string) error {
	provider := "the provider of " + model.Name
	cause, what, next := f.cause(), provider+" failed", "try again later, or choose another model"
	switch {
	case cause == NoQuota:
		what, next = provider+" has no quota or credit left for you, and refused", "add credit, wait until the quota is renewed, or choose another model"
	case cause == KeyRefused:
		what, next = provider+" refused the login", "check the key, or run `opencode auth login`"+withoutPlugins(model.provider.plugins)
	case cause == Overflow:
		what, next = "the conversation outgrew the context of "+model.Name+", and was refused", "split the work, or choose a model with a larger context"
		if model.provider.definitions != nil { // Its limits are not the catalog's, and may be a guess.
			next = "check that its limit.context in OpenCode's configuration is no more than the server's context size; otherwise " + next
		}
	case cause == NoTools:
		what, next = provider+" does not allow tool calls, and refused", "turn them on in the server, or choose a model that can call tools"
	case f.kind == "provider.transport":
		what, next = "the connection to "+model.Recipient+" failed", "check that the server is running and can be reached, or choose another model"
	case f.kind == "provider.content-filter":
		what, next = "the content filter of "+model.Name+" stopped the answer", "reword the task, or choose another model"
	case !strings.HasPrefix(f.kind, "provider."):
		what, next = "OpenCode failed", "`seconder doctor` checks the set-up"
	case cause == "":
		next = "check the model's settings in OpenCode, or choose another model"
	}
	if f.status != 0 {
		what += fmt.Sprintf(" with HTTP %d", f.status)
	}
	if strings.Contains(retried, f.message) {
		f.message = "" // It is quoted once.
	}
	return cause.errorf("%s%s%s; %s", what, aside(f.message), retried, next)
}

// checkIntake reports a provider that counted too few tokens to have read the whole prompt, as
// Ollama does when its context is small.
func checkIntake(model Model, promptBytes, tokens int) error {
	const longPrompt, mostBytesPerToken = 16_000, 8
	if promptBytes <= longPrompt || tokens*mostBytesPerToken >= promptBytes {
		return nil
	}
	return PromptCut.errorf("the provider of %s cut the prompt: it read %d tokens of %d kB, so its context size is about %[2]d tokens; "+
		"raise the context size on the server (for Ollama, with OLLAMA_CONTEXT_LENGTH), or give it as the model's limit.context in OpenCode's configuration",
		model.Name, tokens, promptBytes/1000)
}
