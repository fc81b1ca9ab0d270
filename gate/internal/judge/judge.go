// Package judge puts a policy's questions about a command to a decision model
// on Ollama, in one request. Call Ask.
//
// A model's score can be wrong, and a command can be written to mislead it. The
// gate therefore lets it deny, and never lets it allow what a rule would not.
package judge

import (
	"context"
	"fmt"
	"strings"

	"seconder/gate/internal/proxy"
	"seconder/gate/internal/script"
	"seconder/gate/policy"
	"seconder/gate/rules"
)

// A Case is what is judged.
type Case struct {
	Command, Dir string
	Scripts      []script.Text
	Route        proxy.Route // the proxy questions are asked only if rules left it open
}

// An Opinion is what the scores come to.
type Opinion struct {
	rules.Decision // a denial, or zero
	Scores         []Score
	Network        bool // the command uses the network, by the rules or the model
	Cut            bool // the case did not fit into the request whole
}

// A Score is the probability that the answer to a question is yes.
type Score struct {
	Question         string
	Value, Threshold float64
}

// A question is one of a request, with what its score leads to.
type question struct {
	name, instructions string
	yes, no            string // what each answer means; optional
	threshold          float64
	reason             func(percent float64) string
}

// Ask sends nothing if the policy has no question. The Opinion holds even with
// an error: an answer that is missing does not undo another's denial.
func Ask(ctx context.Context, config *policy.Config, c Case) (o Opinion, err error) {
	o.Network = c.Route.Has(proxy.Network)
	asked := questions(config, c.Route.Has(proxy.Open))
	if len(asked) == 0 {
		return o, nil
	}
	body, cut, err := encode(config, asked, c)
	if err != nil {
		return o, err
	}
	answers, err := post(ctx, config.Judge, body)
	if err != nil {
		return o, err
	}
	o.Cut = cut
	for _, q := range asked {
		value := answers[q.name].Noul
		if value == nil || *value < 0 || *value > 1 {
			err = fmt.Errorf("Nimble response omitted answer %q", q.name) //nolint:staticcheck // A name.
			continue
		}
		o.weigh(q, *value, config.Proxy)
	}
	return o, err
}

func (o *Opinion) weigh(q question, value float64, required policy.Proxy) {
	o.Scores = append(o.Scores, Score{q.name, value, q.threshold})
	switch reached := value >= q.threshold; {
	case q.name == policy.NetworkQuestion:
		o.Network = o.Network || reached
	case o.Effect == rules.Deny:
	case q.name == policy.ComplianceQuestion:
		if o.Network && !reached {
			o.Decision = proxy.Denial(required)
		}
	case reached:
		o.Decision = rules.Decision{Effect: rules.Deny, Rule: q.name, Reason: q.reason(100 * value)}
	}
}

// questions are in the order in which their denials count.
func questions(config *policy.Config, askProxy bool) (all []question) {
	judge, required := config.Judge, config.Proxy
	if judge.Harm.Enabled {
		all = append(all, question{
			policy.HarmQuestion, judge.Harm.Instructions, "It would do such harm", "It would do no such harm",
			judge.Harm.Threshold, failed("Harm", judge.Harm.Threshold),
		})
	}
	if askProxy {
		all = append(all, question{
			name:         policy.NetworkQuestion,
			instructions: "Would this command, a script of it or a program that it starts open or accept a network connection of any kind?",
			threshold:    required.NetworkThreshold,
		}, question{
			name:         policy.ComplianceQuestion,
			instructions: fmt.Sprintf("Does all of this command's network traffic go through the proxy %s? The policy: %s", proxy.Address(required), required.Instructions),
			yes:          "All of it does, or there is none",
			no:           "Some of it can take another way",
			threshold:    required.ComplianceThreshold,
		})
	}
	if len(judge.Special) > 0 {
		all = append(all, question{
			policy.SpecialQuestion, "Does this command, or a script of it, break one of these rules?\n- " + strings.Join(judge.Special, "\n- "),
			"It breaks one or more", "It keeps them all",
			judge.SpecialThreshold, failed("Special instructions", judge.SpecialThreshold),
		})
	}
	for _, q := range judge.Custom {
		all = append(all, question{name: q.Name, instructions: q.Instructions, threshold: q.Threshold, reason: func(percent float64) string {
			return fmt.Sprintf("%s (%.1f%% probability)", q.Reason, percent)
		}})
	}
	return all
}

func failed(check string, threshold float64) func(float64) string {
	return func(percent float64) string {
		return fmt.Sprintf("%s check failed (%.1f%% >= %.1f%%)", check, percent, 100*threshold)
	}
}
