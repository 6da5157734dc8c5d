package kernel

// MatchScratch returns the number of costs, and of pixels in each image, that LowerToMatch needs for n places.
func MatchScratch(n, stride int) int { return RoundUp(n+2*stride+2, Lanes) }

// LowerToMatch compares two images whose pixels are pairs of bytes under 128, in rows of stride pixels.
// It lowers best[i] to the squared distance between their 3×3 patches with the corner i, where that is less.
// The length of best is a multiple of Lanes.
func LowerToMatch(best, costs []uint16, x, y []byte, stride int) {
	n := MatchScratch(len(best), stride)
	require(len(best)%Lanes == 0)
	active.pairDifferences(costs[:n], x[:2*n], y[:2*n])
	active.lowerToBoxSums(best, costs, stride)
}
