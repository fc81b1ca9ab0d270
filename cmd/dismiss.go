package cmd

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"seconder/artifacts/report"
	"seconder/runner"
)

// maxWhy bounds a reason, which later prompts repeat.
const maxWhy = 2000

func dismissCommand(sys System) *cobra.Command {
	c := &cobra.Command{
		Use:   "dismiss RUN ID... --why TEXT",
		Short: "Overrule a finding",
		Long: "Overrule a finding. The run's outcome, and what check says, follow from the findings that are left.\n" +
			"Later inspections are told your reason for as long as the code that the finding quotes is there.",
		Example: "  seconder dismiss last F2 --why 'The caller holds the lock'",
		Args:    arguments(2, math.MaxInt),
	}
	var format string
	why := c.Flags().String("why", "", "the reason, which is stored and shown with the finding")
	formatFlag(c, &format, report.Formats...)
	store := storeFlag(sys, c)
	c.ValidArgsFunction = completeRun(store)
	c.RunE = func(c *cobra.Command, args []string) error {
		fail := func(err error) error { return conclude(sys, format, runner.Failure("", err)) }
		switch {
		case strings.TrimSpace(*why) == "":
			return fail(usage(c, errors.New("say why the finding does not hold, with --why TEXT")))
		case len(*why) > maxWhy:
			return fail(fmt.Errorf("--why is over the limit of %d bytes; shorten it", maxWhy))
		}
		folder, err := store().Find(c.Context(), args[0])
		if err != nil {
			return fail(err)
		}
		record, err := store().Dismiss(c.Context(), folder, args[1:], *why)
		if err != nil {
			return fail(err)
		}
		return printRecord(sys, format, record)
	}
	return c
}
