package main

import (
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func splat16(v int16) VecVirtual { return splat(uint32(uint16(v)) * 0x10001) }

func cosSin() {
	inBothWidths("cosSin", "func(cos, sin *int16, phases *int32, doubleBlocks int, twiceAmplitude int32)", func() {
		cos, sin, phases := arg("cos"), arg("sin"), arg("phases")
		quarter, one, c1, c3, c5, amplitude := splat16(1<<14), splat16(32767), splat16(25728), splat16(-10520), splat16(1177), splatArg16("twiceAmplitude")
		wave := func(angle VecVirtual, dst Register) {
			x, square, y := vector(), vector(), vector()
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
			VMOVUPS(y, at(dst, 0))
			advance(dst, set.bytes)
		}
		repeat(arg("doubleBlocks"), func() {
			for range 64 / set.bytes {
				halves := [2]VecVirtual{vector(), vector()}
				for i, v := range halves {
					VMOVUPS(nth(phases, i), v)
					VPSLLD(U8(12), v, v)
					VPSRAD(U8(16), v, v)
				}
				angle := packed(halves)
				wave(angle, cos)
				VPSUBW(quarter, angle, angle)
				wave(angle, sin)
				advance(phases, 2*set.bytes)
			}
		})
		finish()
	})
}

func widen(name, element string, bytes int, extend func(src, dst Op)) {
	inBothWidths(name, "func(dst *int64, src *"+element+", blocks int)", func() {
		dst, src := arg("dst"), arg("src")
		repeat(arg("blocks"), func() {
			for i, v := range vectors(128, vector) {
				extend(at(src, set.bytes/8*bytes*i), v)
				VPADDQ(nth(dst, i), v, v)
				VMOVUPS(v, nth(dst, i))
			}
			advance(src, 16*bytes)
			advance(dst, 128)
		})
		finish()
	})
}

func prefetch() {
	begin("prefetch", "func(first *int64, lines int)")
	line := arg("first")
	repeat(arg("lines"), func() {
		PREFETCHT0(at(line, 0))
		advance(line, 64)
	})
	RET()
}

func addScaled() {
	begin("addScaled", "func(dst, src *float32, blocks int, scale float32)")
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

func leak() {
	begin("leak", "func(values, signs *float32, blocks int, slope float32)")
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

func softmax() {
	begin("softmax", "func(scores *float32, blocks int, sharpness float32) uint32")
	Doc("softmaxAVX returns the bits of a float32.")
	scores, highest := arg("scores"), splatFloat(-math.MaxFloat32)
	repeat(arg("blocks"), func() {
		v := YMM()
		VMOVUPS(at(scores, 0), v)
		VMAXPS(at(scores, 32), v, v)
		VMAXPS(v, highest, highest)
		advance(scores, 64)
	})
	reduce(VMAXPS, highest)
	VBROADCASTSS(highest.AsX(), highest)
	// e^(−gap) is 2ⁿ·2^f with n whole and |f| ≤ ½, and 2^f is its series.
	var series [6]VecVirtual
	for i := range series {
		series[i] = splatFloat(float32(math.Pow(math.Ln2, float64(i)) / math.Gamma(float64(i+1))))
	}
	scores, sharpness, toBits, lowest, total := arg("scores"), splatArg("sharpness"), splatFloat(-math.Log2E), splatFloat(-100), zeroed()
	repeat(arg("blocks"), func() {
		for half := range 2 {
			f, n, power := YMM(), YMM(), YMM()
			VSUBPS(at(scores, 32*half), highest, f)
			VMULPS(sharpness, f, f)
			VMOVUPS(f, at(scores, 32*half))
			VMULPS(toBits, f, f)
			VMAXPS(lowest, f, f)
			VCVTPS2DQ(f, n)
			VCVTDQ2PS(n, power)
			VSUBPS(power, f, f)
			VMOVUPS(series[len(series)-1], power)
			for i := len(series) - 2; i >= 0; i-- {
				VFMADD213PS(series[i], f, power)
			}
			VPSLLD(U8(23), n, n)
			VPADDD(n, power, power)
			VADDPS(power, total, total)
		}
		advance(scores, 64)
	})
	Store(reduce(VADDPS, total), ReturnIndex(0))
	finish()
}

func dot() {
	begin("dot", "func(sums *int32, x, y *int16, blocks int)")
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

func scale() {
	begin("scale", "func(values *float32, blocks int, factor float32)")
	values, factor := arg("values"), splatArg("factor")
	repeat(arg("blocks"), func() {
		for i := range 2 {
			v := YMM()
			VMULPS(at(values, 32*i), factor, v)
			VMOVUPS(v, at(values, 32*i))
		}
		advance(values, 64)
	})
	finish()
}

func maskAbove() {
	inBothWidths("maskAbove", "func(masks *uint16, values *int16, doubleBlocks int, limit int32)", func() {
		masks, values, limit, zero := arg("masks"), arg("values"), splatArg16("limit"), zeroed()
		if set == avx2 {
			VPBROADCASTB(limit.AsX(), limit)
		}
		repeat(arg("doubleBlocks"), func() {
			if v := vector(); set == avx512 {
				above := K()
				VPABSW(at(values, 0), v)
				VPCMPUW(U8(6), limit, v, above) // greater
				KMOVD(above, at(masks, 0))
			} else {
				mask := GP32()
				VMOVDQU(at(values, 0), v)
				VPACKSSWB(at(values, 32), v, v)
				VPERMQ(U8(0xd8), v, v)
				VPABSB(v, v)
				VPSUBUSB(limit, v, v)
				VPCMPEQB(zero, v, v)
				VPMOVMSKB(v, mask)
				NOTL(mask)
				MOVL(mask, at(masks, 0))
			}
			advance(values, 64)
			advance(masks, 4)
		})
		finish()
	})
}

func shiftIn() {
	inBothWidths("shiftIn", "func(dst *uint32, src *int16, blocks int, down, up int32)", func() {
		dst, src, down, up := arg("dst"), arg("src"), splatArg("down"), splatArg("up")
		repeat(arg("blocks"), func() {
			for i, word := range vectors(64, vector) {
				value := vector()
				VMOVUPS(nth(dst, i), word)
				VPMOVZXWD(at(src, 16*i), value)
				VPSRLVD(down, word, word)
				VPSLLVD(up, value, value)
				VORPS(word, value, word)
				VMOVUPS(word, nth(dst, i))
			}
			advance(src, 32)
			advance(dst, 64)
		})
		finish()
	})
}

func roots() {
	begin("roots", "func(dst *int16, squares *float32, blocks int, gain float32)")
	dst, squares, gain := arg("dst"), arg("squares"), splatArg("gain")
	zero, half, amplitude := zeroed(), splatFloat(0.5), splat16(1023)
	repeat(arg("blocks"), func() {
		halves := [2]VecVirtual{YMM(), YMM()}
		for i, v := range halves {
			VMULPS(at(squares, 32*i), gain, v)
			VMAXPS(zero, v, v)
			VSQRTPS(v, v)
			VADDPS(half, v, v)
			VCVTTPS2DQ(v, v)
		}
		v := packed(halves)
		VPMINSW(amplitude, v, v)
		VMOVDQU(v, at(dst, 0))
		advance(squares, 64)
		advance(dst, 32)
	})
	finish()
}

// packed narrows two vectors of int32s to one of int16s, in their order.
func packed(halves [2]VecVirtual) VecVirtual {
	v := vector()
	if set == avx512 {
		upper := YMM()
		VPMOVSDW(halves[0], v.AsY())
		VPMOVSDW(halves[1], upper)
		VINSERTI64X4(U8(1), upper, v, v)
		return v
	}
	VPACKSSDW(halves[1], halves[0], v)
	VPERMQ(U8(0xd8), v, v)
	return v
}

func fold() {
	begin("fold", "func(dst, src *int16, length, first, blocks, stride int, signs *int16, gain float32, limit int32)")
	const signPeriod = 1 << 12
	dst, src, length, column, stride, signs := arg("dst"), arg("src"), arg("length"), arg("first"), arg("stride"), arg("signs")
	gain, upper, lower := splatArg("gain"), splatArg("limit"), zeroed()
	VPSUBD(upper, lower, lower)
	repeat(arg("blocks"), func() {
		halves, i, sign, terms := [2]VecVirtual{zeroed(), zeroed()}, GP64(), GP64(), YMM()
		MOVQ(column, i)
		Label("term")
		MOVQ(i, sign)
		ANDQ(U32(signPeriod-1), sign)
		VMOVDQU(Mem{Base: src, Index: i, Scale: 2}, terms)
		VPSIGNW(Mem{Base: signs, Index: sign, Scale: 2}, terms, terms)
		widenHalves(terms, func(half int, v VecVirtual) { VPADDD(v, halves[half], halves[half]) })
		ADDQ(stride, i)
		CMPQ(i, length)
		JL(LabelRef("term"))
		for _, v := range halves {
			VCVTDQ2PS(v, v)
			VMULPS(gain, v, v)
			VCVTTPS2DQ(v, v)
			VPMINSD(upper, v, v)
			VPMAXSD(lower, v, v)
		}
		VMOVDQU(packed(halves), Mem{Base: dst, Index: column, Scale: 2})
		advance(column, 16)
	})
	finish()
}

// widenHalves uses up a vector of int16s, and hands it on as two of int32s.
func widenHalves(shorts VecVirtual, use func(half int, v VecVirtual)) {
	lower, extract := shorts.AsX(), func(ops ...Op) { VEXTRACTI128(ops[0], ops[1], ops[2]) }
	if set == avx512 {
		lower, extract = shorts.AsY(), VEXTRACTI64X4
	}
	for half := range 2 {
		if half == 1 {
			extract(U8(1), shorts, lower)
		}
		v := vector()
		VPMOVSXWD(lower, v)
		use(half, v)
	}
}
