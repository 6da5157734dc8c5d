// Package kernel holds the hot loops. Each has generated AVX2 assembly, chosen at run time, and a
// portable twin, which the noasm build tag selects everywhere. The hottest have AVX-512 twins, and the tiles NEON ones.
// Only the product of bytes has no twin, as that of int16s gives the same sums.
//
// The integer kernels, Filters among them, give the same bits on every path, so features and sketches may be
// built from them. The float32 products and Softmax may differ in their last bits.
//
// Arguments that are written never overlap those that are read. Shapes that do not fit panic.
package kernel

//go:generate go run -C _generate . -out ../avx_amd64.s -stubs ../avx_amd64.go -pkg kernel
//go:generate go run -C _generate ./neon ../neon_arm64.s
