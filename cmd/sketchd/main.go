// Command sketchd learns to classify the records of a Kafka stream.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newRoot().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "sketchd:", err)
		os.Exit(1)
	}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "sketchd",
		Short:         "Learn to classify the records of a Kafka stream",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nRun `%s --help` for usage", err, cmd.CommandPath())
	})
	root.PersistentFlags().String("config", "", "YAML `file` of settings")
	root.PersistentFlags().StringArray("set", nil, "a setting as `key=value`; \"sketchd help settings\" lists them")
	root.AddCommand(newDemo(), newRun(), newCheck(), newSend(), newEval(), newSpec(), newTrain(), newInspect(),
		newSketch(), newMerge(), newKeygen(), newExport(), newImport(), newBackup(), newRestore(), newRebuild(), newClass(), newHealth(), settingsTopic())
	return root
}

// version is the tag or the commit that the Go toolchain recorded.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
