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

// A Case is what the judge is shown.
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

// A question is a yes-or-no question as Ollama takes it, with what its score leads to.
type question struct {
	Type         string   `json:"type"`
	Instructions string   `json:"instructions"`
	Criteria     criteria `json:"criteria,omitzero"`

	name      string
	threshold float64
	reason    string // of a denial
	custom    bool
}

// criteria say what each answer means.
type criteria struct {
	True  string `json:"true"`
	False string `json:"false"`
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
		score := fmt.Sprintf(">= %.1f%%", 100*q.threshold)
		if q.custom {
			score = "probability"
		}
		o.Decision = rules.Decision{Effect: rules.Deny, Rule: q.name, Reason: fmt.Sprintf("%s (%.1f%% %s)", q.reason, 100*value, score)}
	}
}

// questions are in the order in which their denials count.
func questions(config *policy.Config, askProxy bool) (all []question) {
	harm, required := config.Harm, config.Proxy
	if harm.Enabled {
		all = append(all, question{
			name: policy.HarmQuestion, threshold: harm.Threshold, reason: "Harm check failed",
			Instructions: harm.Instructions, Criteria: criteria{"It would do such harm", "It would do no such harm"},
		})
	}
	if askProxy {
		all = append(all, question{
			name: policy.NetworkQuestion, threshold: required.NetworkThreshold,
			Instructions: "Would this command, a script of it or a program that it starts open or accept a network connection of any kind?",
		}, question{
			name: policy.ComplianceQuestion, threshold: required.ComplianceThreshold,
			Instructions: "Does all of this command's network traffic go through the proxy " + proxy.Address(required) + "? The policy: " + required.Instructions,
			Criteria:     criteria{"All of it does, or there is none", "Some of it can take another way"},
		})
	}
	if len(config.Special) > 0 {
		all = append(all, question{
			name: policy.SpecialQuestion, threshold: config.SpecialThreshold, reason: "Special instructions check failed",
			Instructions: "Does this command, or a script of it, break one of these rules?\n- " + strings.Join(config.Special, "\n- "),
			Criteria:     criteria{"It breaks one or more", "It keeps them all"},
		})
	}
	for _, q := range config.Custom {
		all = append(all, question{name: q.Name, threshold: q.Threshold, reason: q.Reason, custom: true, Instructions: q.Instructions})
	}
	return all
}
