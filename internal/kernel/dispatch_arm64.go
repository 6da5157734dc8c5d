//go:build !noasm

package kernel

// Every arm64 CPU has NEON. The strides count bytes.

//go:noescape
func tileFloatNEON(c *uint32, cRow int, a *uint32, aRow, aStep int, panel *uint32, steps, panelBytes, panels int)

//go:noescape
func tileIntNEON(c *uint32, cRow int, a *uint32, aRow, aStep int, panel *uint32, steps, panelBytes, panels int)

//go:noescape
func convolvePoolNEON(above, below *float32, pixels *uint32, origins *int32, gains *int16, tiles int, taps *int32, steps int, panel *int8, scales *int16, bias int32)

func assembledPaths() []kernels {
	neon := portable
	neon.name = "neon"
	neon.useTiles(tileFloatNEON, tileIntNEON, convolvePoolNEON)
	return []kernels{neon}
}
