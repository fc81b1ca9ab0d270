package cmd

import (
	"github.com/spf13/cobra"

	"seconder/cmd/internal/demo"
	"seconder/internal/environ"
)

func (app *cli) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "See the whole loop on a sample, with a scripted model and no account",
		Args:  arguments(0, 0),
		RunE: func(c *cobra.Command, _ []string) error {
			ctx, stop := interruptible(c.Context())
			defer stop()
			return demo.Play(ctx, app.Env, app.Stdout, func(dir string, env environ.Vars, args ...string) int {
				inner := app.System
				// The progress is part of the show.
				inner.Dir, inner.Env, inner.Args, inner.Stderr = dir, env, args, app.Stdout
				return Main(ctx, inner)
			})
		},
	}
}
