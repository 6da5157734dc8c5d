package main

import (
	"io"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
	"github.com/sketchd/sketchd/internal/atomicfile"
)

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export -o OUT",
		Short: "Write a daemon's sums as a sketch file, whether it runs or not",
		Args:  cobra.NoArgs,
	}
	out, asJSON := outFlag(cmd), addJSONFlag(cmd)
	all := cmd.Flags().Bool("all", false, "include the sites that it has merged")
	addSettingFlags(cmd, "data_dir", "site.name")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, log, err := loadConfig(cmd)
		if err != nil {
			return err
		}
		arguments := url.Values{"site": {c.Site.Name}, "all": {strconv.FormatBool(*all)}}
		err = atomicfile.Write(*out, func(w io.Writer) error {
			return daemon.Do(cmd.Context(), c, log, daemon.Request{Operation: daemon.Export, Arguments: arguments, Out: w})
		})
		if err != nil {
			return err
		}
		return inspectSketch(cmd, *out, *asJSON)
	}
	return cmd
}
