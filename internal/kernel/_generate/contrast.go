package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/reg"
)

func columnMoments() {
	const patchRows = 5
	begin("columnMoments", "func(sums, squares *int32, pixels *uint8, stride, halfBlocks int)")
	sums, squares, pixels, stride := arg("sums"), arg("squares"), arg("pixels"), arg("stride")
	repeat(arg("halfBlocks"), func() {
		sum, square, row := zeroed(), zeroed(), GP64()
		MOVQ(pixels, row)
		for range patchRows {
			v := YMM()
			VPMOVZXBD(at(row, 0), v)
			VPADDD(v, sum, sum)
			VPMADDWD(v, v, v)
			VPADDD(v, square, square)
			ADDQ(stride, row)
		}
		VMOVUPS(sum, at(sums, 0))
		VMOVUPS(square, at(squares, 0))
		advance(pixels, 8)
		advance(sums, 32)
		advance(squares, 32)
	})
	finish()
}

func patchGains() {
	begin("patchGains", "func(gains *int16, sums, squares *int32, blocks, run int, n, floor int32, scale float32)")
	gains, sums, squares := arg("gains"), arg("sums"), arg("squares")
	n, floor, scale, half, least := splatArg("n"), splatArg("floor"), splatArg("scale"), splatFloat(0.5), YMM()
	VPMULLD(n, n, least)
	repeat(arg("blocks"), func() {
		sum, halves, column := [2]VecVirtual{zeroed(), zeroed()}, [2]VecVirtual{zeroed(), zeroed()}, arg("run")
		repeat(column, func() {
			for i := range halves {
				VPADDD(at(sums, 32*i-4).Idx(column, 4), sum[i], sum[i])
				VPADDD(at(squares, 32*i-4).Idx(column, 4), halves[i], halves[i])
			}
		})
		for i, v := range halves {
			flat := YMM()
			VPMULLD(n, v, v)
			VPMULLD(sum[i], sum[i], sum[i])
			VPSUBD(sum[i], v, v)
			VPCMPGTD(v, least, flat)
			VPADDD(floor, v, v)
			VCVTDQ2PS(v, v)
			VSQRTPS(v, v)
			VDIVPS(v, scale, v)
			VADDPS(half, v, v)
			VCVTTPS2DQ(v, v)
			VPANDN(v, flat, v)
		}
		VMOVDQU(packed(halves), at(gains, 0))
		advance(gains, 32)
		advance(sums, 64)
		advance(squares, 64)
	})
	finish()
}
