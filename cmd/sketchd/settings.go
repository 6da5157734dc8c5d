package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sketchd/sketchd/config"
)

// addSettingFlags gives settings flags of their own.
func addSettingFlags(cmd *cobra.Command, keys ...string) {
	for _, s := range config.Default().Settings() {
		if name := flagName(s); !slices.Contains(keys, s.Key) {
			continue
		} else if s.Values == "list" {
			cmd.Flags().StringSlice(name, nil, s.Help)
		} else {
			cmd.Flags().String(name, s.Current, s.Help)
		}
	}
}

func flagName(s config.Setting) string {
	return strings.ReplaceAll(strings.TrimSuffix(s.Key, ".name"), "_", "-")
}

// loadConfig reads the settings and makes the logger. The command's own defaults are given as variables.
func loadConfig(cmd *cobra.Command, defaults ...string) (*config.Config, *slog.Logger, error) {
	flags := cmd.Flags()
	sources := config.Sources{Environment: append(defaults, os.Environ()...)}
	sources.File, _ = flags.GetString("config")
	sources.Overrides, _ = flags.GetStringArray("set")
	for _, s := range config.Default().Settings() {
		if name := flagName(s); flags.Changed(name) {
			value := flags.Lookup(name).Value.String()
			if list, err := flags.GetStringSlice(name); err == nil {
				value = strings.Join(list, ",")
			}
			sources.Overrides = append(sources.Overrides, s.Key+"="+value)
		}
	}
	c, err := config.Load(sources)
	if err != nil {
		return nil, nil, err
	}
	var level slog.Level
	err = level.UnmarshalText([]byte(c.LogLevel))
	var handler slog.Handler = slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level})
	if c.LogFormat == "json" {
		handler = slog.NewJSONHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level})
	}
	return c, slog.New(handler), err
}

func settingsTopic() *cobra.Command {
	var help strings.Builder
	help.WriteString("Settings come from the defaults, then --config FILE, then SKETCHD_* variables\n" +
		"(label.field is SKETCHD_LABEL_FIELD), then flags and --set key=value.\n\n")
	for _, s := range config.Default().Settings() {
		fmt.Fprintf(&help, "%s=%s  (%s)\n    %s\n", s.Key, s.Current, s.Values, s.Help)
	}
	help.WriteString("fields.NAME=  (number, category, text, vector, image, ignore)\n    a field's type, in place of the inferred one")
	return &cobra.Command{Use: "settings", Short: "Every setting and its default", Long: help.String()}
}

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print one JSON object")
}

func printJSON(cmd *cobra.Command, v any) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func outFlag(cmd *cobra.Command) *string {
	out := cmd.Flags().StringP("out", "o", "", "`file` to write")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	return out
}
