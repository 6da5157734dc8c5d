//go:build !noasm && (amd64 || arm64)

package kernel

type (
	assembledTile        func(c *uint32, cRow int, a *uint32, aRow, aStep int, panel *uint32, steps, panelBytes, panels int)
	assembledConvolution func(above, below *float32, pixels *uint32, origins *int32, gains *int16, tiles int, taps *int32, steps int, panel *int8, scales *int16, bias int32)
)

func (tile assembledTile) call(c []uint32, cRow int, a []uint32, aRow, aStep int, panel []uint32, panelWords, panels int) {
	tile(&c[0], 4*cRow, &a[0], 4*aRow, 4*aStep, &panel[0], len(panel)/Lanes, 4*panelWords, panels)
}

func (k *kernels) useTiles(floats, ints assembledTile, convolve assembledConvolution) {
	k.tileFloat, k.tileInt = floats.call, ints.call
	k.convolvePool = func(above, below []float32, pixels []uint32, origins []int32, gains []int16, taps []int32, panel []int8, scales []int16, bias int16) {
		convolve(&above[0], &below[0], &pixels[0], &origins[0], &gains[0], len(origins)/TileRows, &taps[0], len(taps), &panel[0], &scales[0], int32(bias))
	}
}
