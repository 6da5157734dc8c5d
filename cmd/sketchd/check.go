package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
)

func newCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Try the settings, the brokers, the credentials and the topics, and say what to fix",
		Long:  "Check takes the settings of run, and changes nothing. It exits with 1 if the daemon could not do its work.",
		Args:  cobra.NoArgs,
	}
	asJSON := addJSONFlag(cmd)
	addSettingFlags(cmd, daemonSettings...)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var findings []daemon.Finding
		c, _, err := loadConfig(cmd)
		if err != nil {
			findings = []daemon.Finding{{Outcome: daemon.Failed, Subject: "settings", Detail: err.Error()}}
		} else {
			findings = daemon.Check(cmd.Context(), c)
		}
		failed := slices.ContainsFunc(findings, func(f daemon.Finding) bool { return f.Outcome == daemon.Failed })
		var rows [][2]string
		for _, f := range findings {
			rows = append(rows, [2]string{fmt.Sprintf("%-8s %s", f.Outcome, f.Subject), printable(f.Detail)})
		}
		if *asJSON {
			err = printJSON(cmd, map[string]any{"ok": !failed, "findings": findings})
		} else {
			err = printRows(cmd.OutOrStdout(), rows)
		}
		if err == nil && failed {
			return errors.New("a check failed")
		}
		return err
	}
	return cmd
}
