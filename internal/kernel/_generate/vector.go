package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func splat16(v int16) VecVirtual { return splat(uint32(uint16(v)) * 0x10001) }

func cosSin() {
	TEXT("cosSinAVX2", NOSPLIT, "func(cos, sin *int16, phases *int32, blocks int)")
	Pragma("noescape")
	cos, sin, phases := arg("cos"), arg("sin"), arg("phases")
	quarter, one, c1, c3, c5, amplitude := splat16(1<<14), splat16(32767), splat16(25728), splat16(-10520), splat16(1177), splat16(2*1023)
	wave := func(angle VecVirtual, dst Register) {
		x, square, y := YMM(), YMM(), YMM()
		VPABSW(angle, x)
		VPSUBW(x, quarter, x)
		VPADDSW(x, x, x)
		VPABSW(x, square)
		VPMINUW(one, square, square)
		VPMULHRSW(square, square, square)
		VPMULHRSW(c5, square, y)
		VPADDW(c3, y, y)
		VPMULHRSW(square, y, y)
		VPADDW(c1, y, y)
		VPMULHRSW(x, y, y)
		VPMULHRSW(amplitude, y, y)
		VMOVDQU(y, at(dst, 0))
		advance(dst, 32)
	}
	repeat(arg("blocks"), func() {
		halves := [2]VecVirtual{YMM(), YMM()}
		for i, v := range halves {
			VMOVDQU(at(phases, 32*i), v)
			VPSLLD(U8(12), v, v)
			VPSRAD(U8(16), v, v)
		}
		angle := YMM()
		VPACKSSDW(halves[1], halves[0], angle)
		VPERMQ(U8(0xd8), angle, angle)
		wave(angle, cos)
		VPSUBW(quarter, angle, angle)
		wave(angle, sin)
		advance(phases, 64)
	})
	finish()
}

func widen() {
	TEXT("widenAVX2", NOSPLIT, "func(dst *int64, src *int32, blocks int)")
	Pragma("noescape")
	dst, src := arg("dst"), arg("src")
	repeat(arg("blocks"), func() {
		for i := range 4 {
			v := YMM()
			VPMOVSXDQ(at(src, 16*i), v)
			VPADDQ(at(dst, 32*i), v, v)
			VMOVDQU(v, at(dst, 32*i))
		}
		advance(src, 64)
		advance(dst, 128)
	})
	finish()
}

func addScaled() {
	TEXT("addScaledAVX2", NOSPLIT, "func(dst, src *float32, blocks int, scale float32)")
	Pragma("noescape")
	dst, src, scale := arg("dst"), arg("src"), splatArg("scale")
	repeat(arg("blocks"), func() {
		for i := range 2 {
			v := YMM()
			VMOVUPS(at(dst, 32*i), v)
			VFMADD231PS(at(src, 32*i), scale, v)
			VMOVUPS(v, at(dst, 32*i))
		}
		advance(src, 64)
		advance(dst, 64)
	})
	finish()
}

func squaredDistances() {
	TEXT("squaredDistancesAVX2", NOSPLIT, "func(dst *int32, x *int16, panels *uint32, steps, count int)")
	Pragma("noescape")
	dst, panel := arg("dst"), arg("panels")
	repeat(arg("count"), func() {
		x, sums := arg("x"), [2]VecVirtual{zeroed(), zeroed()}
		repeat(arg("steps"), func() {
			pair := YMM()
			VPBROADCASTD(at(x, 0), pair)
			for half, sum := range sums {
				difference := YMM()
				VPSUBW(at(panel, 32*half), pair, difference)
				pairMultiplyAdd(difference, difference, sum)
			}
			advance(x, 4)
			advance(panel, 64)
		})
		VMOVDQU(sums[0], at(dst, 0))
		VMOVDQU(sums[1], at(dst, 32))
		advance(dst, 64)
	})
	finish()
}

func firstBelow() {
	TEXT("firstBelowAVX2", NOSPLIT, "func(values *int32, n int, bound int32) int")
	Doc("firstBelowAVX2 searches the first n values, n being a multiple of 8, and returns n if it finds none.")
	Pragma("noescape")
	values, n, bound := arg("values"), arg("n"), splatArg("bound")
	i, mask, below := GP64(), GP64(), YMM()
	XORQ(i, i)
	Label("search")
	VPCMPGTD(Mem{Base: values, Index: i, Scale: 4}, bound, below)
	VMOVMSKPS(below, mask.As32())
	BSFL(mask.As32(), mask.As32())
	JNZ(LabelRef("found"))
	ADDQ(U8(8), i)
	CMPQ(i, n)
	JLT(LabelRef("search"))
	XORQ(mask, mask)
	Label("found")
	ADDQ(mask, i)
	Store(i, ReturnIndex(0))
	finish()
}

func pairDifferences() {
	TEXT("pairDifferencesAVX2", NOSPLIT, "func(dst *uint16, x, y *byte, blocks int)")
	Pragma("noescape")
	dst, x, y := arg("dst"), arg("x"), arg("y")
	repeat(arg("blocks"), func() {
		v := YMM()
		VMOVDQU(at(x, 0), v)
		VPSUBB(at(y, 0), v, v)
		VPABSB(v, v)
		VPMADDUBSW(v, v, v)
		VMOVDQU(v, at(dst, 0))
		for _, pointer := range []Register{dst, x, y} {
			advance(pointer, 32)
		}
	})
	finish()
}

func lowerToBoxSums() {
	TEXT("lowerToBoxSumsAVX2", NOSPLIT, "func(best, costs *uint16, stride, blocks int)")
	Pragma("noescape")
	best, costs, stride := arg("best"), arg("costs"), arg("stride")
	repeat(arg("blocks"), func() {
		sum := zeroed()
		for dx := range 3 {
			VPADDUSW(at(costs, 2*dx), sum, sum)
			VPADDUSW(Mem{Base: costs, Index: stride, Scale: 2, Disp: 2 * dx}, sum, sum)
			VPADDUSW(Mem{Base: costs, Index: stride, Scale: 4, Disp: 2 * dx}, sum, sum)
		}
		VPMINUW(at(best, 0), sum, sum)
		VMOVDQU(sum, at(best, 0))
		advance(best, 32)
		advance(costs, 32)
	})
	finish()
}

func leak() {
	TEXT("leakAVX2", NOSPLIT, "func(values, signs *float32, blocks int, slope float32)")
	Pragma("noescape")
	values, signs, slope := arg("values"), arg("signs"), splatArg("slope")
	repeat(arg("blocks"), func() {
		for i := range 2 {
			v, scaled, sign := YMM(), YMM(), YMM()
			VMOVUPS(at(values, 32*i), v)
			VMOVUPS(at(signs, 32*i), sign)
			VMULPS(slope, v, scaled)
			VBLENDVPS(sign, scaled, v, v)
			VMOVUPS(v, at(values, 32*i))
		}
		advance(values, 64)
		advance(signs, 64)
	})
	finish()
}

func dot() {
	TEXT("dotAVX2", NOSPLIT, "func(sums *int32, x, y *int16, blocks int)")
	Pragma("noescape")
	x, y, sum := arg("x"), arg("y"), zeroed()
	repeat(arg("blocks"), func() {
		v := YMM()
		VMOVDQU(at(x, 0), v)
		VPMADDWD(at(y, 0), v, v)
		VPADDD(v, sum, sum)
		advance(x, 32)
		advance(y, 32)
	})
	VMOVDQU(sum, at(arg("sums"), 0))
	finish()
}
