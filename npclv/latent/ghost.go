package latent

import "math/rand/v2"

// One training image in so many is ghosted.
const ghostEvery = 4

// ghost returns the average of an image and a slightly distorted copy. The average of two like images looks so,
// and a model that has seen such averages codes them shorter than those of unlike images.
func (a Architecture) ghost(image []byte, random *rand.Rand) []byte {
	const stretch, slant, shift = 0.12, 0.2, 0.035
	width, height, channels := int(a.Width), int(a.Height), int(a.Channels)
	distortion := func(side int, shear float64) func(along, across float64) int {
		scale, lean, offset := 1+stretch*random.NormFloat64(), shear*random.NormFloat64(), float64(side)*(0.5+shift*random.NormFloat64())
		return func(along, across float64) int { return min(max(int(scale*along+lean*across+offset), 0), side-1) }
	}
	column, row, ghosted := distortion(width, slant), distortion(height, stretch), make([]byte, 0, len(image))
	for place := range width * height {
		x, y := float64(place%width)-float64(width-1)/2, float64(place/width)-float64(height-1)/2
		for c, v := range image[(row(y, x)*width+column(x, y))*channels:][:channels] {
			ghosted = append(ghosted, byte((int(v)+int(image[place*channels+c]))/2))
		}
	}
	return ghosted
}
