package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/site"
)

func newKeygen() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keygen -o OUT",
		Short: "Write a private key for signing sketches, and print its public key",
		Args:  cobra.NoArgs,
	}
	out, asJSON := outFlag(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		private, public, err := site.NewKey()
		if err != nil {
			return err
		}
		file, err := os.OpenFile(*out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(private)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd, map[string]string{"public_key": public})
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), public)
		return err
	}
	return cmd
}
