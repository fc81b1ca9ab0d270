package cmd

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts"
	"seconder/artifacts/report"
)

// maxWhy bounds a reason, which later prompts repeat.
const maxWhy = 2000

func (app *cli) dismissCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "dismiss RUN ID... --why TEXT",
		Short: "Overrule a finding",
		Long: "Overrule a finding. The run's outcome, and what check says, follow from the findings that are left.\n" +
			"Later inspections are told your reason for as long as the code that the finding quotes is there.",
		Example: "  seconder dismiss last F2 --why 'The caller holds the lock'",
		Args:    arguments(2, math.MaxInt),
	}
	why := c.Flags().String("why", "", "the reason, which is stored and shown with the finding")
	app.answerIn(c, report.Formats...)
	return app.onRun(c, func(run artifacts.Folder, ids []string) error {
		switch {
		case strings.TrimSpace(*why) == "":
			return usage(c, errors.New("say why the finding does not hold, with --why TEXT"))
		case len(*why) > maxWhy:
			return fmt.Errorf("--why is over the limit of %d bytes; shorten it", maxWhy)
		}
		record, err := app.store().Dismiss(c.Context(), run, ids, *why)
		if err != nil {
			return err
		}
		return app.show(record)
	})
}
