//go:build !noasm && (amd64 || arm64)

package kernel

type (
	assembledTile        func(c *uint32, cRow int, a *uint32, aRow, aStep int, panel *uint32, steps int)
	assembledConvolution func(pool *float32, pixels *int16, origins *int32, gains *float32, tiles int, taps *int32, steps int, panel *uint32, bias float32)
)

func (tile assembledTile) call(c []uint32, cRow int, a []uint32, aRow, aStep int, panel []uint32) {
	tile(&c[0], 4*cRow, &a[0], 4*aRow, 4*aStep, &panel[0], len(panel)/Lanes)
}

func (k *kernels) useTiles(floats, ints assembledTile, convolve assembledConvolution) {
	k.tileFloat, k.tileInt = floats.call, ints.call
	k.convolvePool = func(pool *[2 * Lanes]float32, pixels []int16, origins []int32, gains []float32, taps []int32, panel []uint32, bias float32) {
		convolve(&pool[0], &pixels[0], &origins[0], &gains[0], len(origins)/TileRows, &taps[0], len(taps), &panel[0], bias)
	}
}
