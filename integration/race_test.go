//go:build race

package integration

func init() { buildArguments = append(buildArguments, "-race") }
