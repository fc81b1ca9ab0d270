package hook

import (
	"context"
	"fmt"

	"seconder/gate/environ"
)

// Ask puts one question to a model, named PROVIDER/ID, through the host's own logins and with no tools.
func Ask(_ context.Context, _ environ.Vars, host Host, _, _ string) (string, error) {
	return "", fmt.Errorf("%s cannot be asked for a judgement", host)
}
