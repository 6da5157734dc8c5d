package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/site"
)

func newMerge() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "merge -o OUT SKETCH...",
		Short: "Merge sketch files, keeping the newest part of each site",
		Args:  cobra.MinimumNArgs(1),
	}
	out, asJSON := outFlag(cmd), addJSONFlag(cmd)
	without := cmd.Flags().StringSlice("without", nil, "`names` or ids of sites to leave out")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		set, err := openSketches(paths, *without)
		if err != nil {
			return err
		}
		return writeSketch(cmd, set, *out, *asJSON)
	}
	return cmd
}

func openSketches(paths, without []string) (*site.Set, error) {
	all, removed := new(site.Set), map[string]int{}
	for _, path := range paths {
		set, err := site.Open(path)
		if err != nil {
			return nil, err
		}
		for _, name := range without {
			removed[name] += set.Remove(name)
		}
		if err := all.Merge(set); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	for _, name := range without {
		if removed[name] == 0 {
			return nil, fmt.Errorf("no file holds the site %q that is to be left out", name)
		}
	}
	return all, nil
}
