//go:build noasm || !(amd64 || arm64)

package kernel

func assembledPaths() []kernels { return nil }
