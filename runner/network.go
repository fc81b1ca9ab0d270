package runner

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"seconder/artifacts"
	"seconder/runner/internal/egress"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/sandbox"
)

// connection is one line of a run's log of the network.
type connection struct {
	Time    time.Time `json:"time"`
	Address string    `json:"address"`
	Made    bool      `json:"connected"`
	Reason  string    `json:"reason,omitempty"` // why it was not made
}

// proxy returns the way out of a run's sandboxes, which admits nothing unless the user has named it.
func (r Runner) proxy(in input, run artifacts.Folder) *egress.Proxy {
	return egress.New(in.network(), r.Env, func(address string, refusal error) error {
		mask := in.repository.Masker.Text
		line := connection{Time: time.Now().UTC(), Address: mask(fmt.Sprintf("%.300s", address)), Made: refusal == nil}
		if refusal != nil {
			line.Reason = mask(refusal.Error())
		}
		file, err := run.Append(artifacts.NetworkFile)
		if err != nil {
			return err
		}
		return cmp.Or(json.NewEncoder(file).Encode(line), file.Close())
	})
}

func (in input) network() egress.Policy {
	policy, _ := egress.Parse(in.settings.Network) // The settings have been checked.
	return policy
}

func (in input) limits() sandbox.Limits {
	return sandbox.Limits{Memory: in.settings.MaxMemory, Processes: int64(in.settings.MaxProcesses), Disk: in.settings.MaxDisk}
}

// sandboxNote tells an agent that executes commands what they may reach and use.
func (in input) sandboxNote() string {
	return prompt.Sandbox(in.network(), in.limits(), in.engine.level)
}
