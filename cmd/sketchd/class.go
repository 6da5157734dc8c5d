package main

import (
	"io"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/daemon"
)

func newClass() *cobra.Command {
	class := &cobra.Command{
		Use:   "class",
		Short: "Hide, rename or join classes on all replicas",
		Args:  cobra.NoArgs, // which cobra checks only if the command can run
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	add := func(use, short string, count int, arguments func([]string) url.Values) {
		cmd := &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(count), RunE: func(cmd *cobra.Command, given []string) error {
			c, log, err := loadConfig(cmd)
			if err != nil {
				return err
			}
			return daemon.Do(cmd.Context(), c, log, daemon.Request{Operation: daemon.Rename, Arguments: arguments(given), Out: io.Discard})
		}}
		addSettingFlags(cmd, "data_dir")
		class.AddCommand(cmd)
	}
	add("hide CLASS", "Never answer with a class", 1, func(a []string) url.Values { return url.Values{"class": a} })
	add("rename CLASS NAME", "Answer with another name; that of another class joins the two", 2, func(a []string) url.Values {
		return url.Values{"class": a[:1], "name": a[1:]}
	})
	add("show CLASS", "Undo hide and rename", 1, func(a []string) url.Values { return url.Values{"class": a, "show": {""}} })
	return class
}
