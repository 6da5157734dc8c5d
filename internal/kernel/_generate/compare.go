package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func squaredDistances() {
	inBothWidths("squaredDistances", "func(dst *int32, x *int16, panels *uint32, steps, count int)", func() {
		dst, panel := arg("dst"), arg("panels")
		repeat(arg("count"), func() {
			x, sums := arg("x"), vectors(64, zeroed)
			repeat(arg("steps"), func() {
				word := vector()
				VPBROADCASTD(at(x, 0), word)
				PREFETCHT0(at(panel, 2048))
				for i, sum := range sums {
					difference := vector()
					VPSUBW(nth(panel, i), word, difference)
					pairMultiplyAddSoon(difference, difference, sum)
				}
				advance(x, 4)
				advance(panel, 64)
			})
			storeAll(dst, sums)
			advance(dst, 64)
		})
		finish()
	})
}

func coarseDistances() {
	begin("coarseDistances", "func(dst, squares *int32, panels *uint8, panelBytes, count int, terms *int32, termCount int, base int32)")
	const minusTwoSquaredSteps = 1<<16 - 2*8*8
	dst, squares, panel, next, base := arg("dst"), arg("squares"), arg("panels"), arg("panels"), splatArg("base")
	evenAndOdd := [2]VecVirtual{splat(minusTwoSquaredSteps), splat(minusTwoSquaredSteps << 16)}
	repeat(arg("count"), func() {
		term, sums := arg("terms"), [4]VecVirtual{YMM(), YMM(), YMM(), YMM()}
		ADDQ(arg("panelBytes"), next)
		for i, sum := range sums {
			VPADDD(at(squares, 32*i), base, sum)
		}
		repeat(arg("termCount"), func() {
			var products [2][2]VecVirtual // of each two rows, for each half of the vectors
			for pair := range products {
				var rows [2]VecVirtual
				for i := range rows {
					offset := GP64()
					MOVLQSX(at(term, 8*pair+4*i), offset)
					rows[i] = YMM()
					VMOVDQU(Mem{Base: panel, Index: offset, Scale: 1}, rows[i])
					PREFETCHT0(Mem{Base: next, Index: offset, Scale: 1})
				}
				values := YMM()
				VPBROADCASTD(at(term, 16+4*pair), values)
				for half, interleave := range []func(...Op){VPUNPCKLBW, VPUNPCKHBW} {
					products[pair][half] = YMM()
					interleave(rows[1], rows[0], products[pair][half])
					VPMADDUBSW(values, products[pair][half], products[pair][half])
				}
			}
			for half, four := range products[0] {
				VPADDW(products[1][half], four, four)
				for i, factor := range evenAndOdd {
					pairMultiplyAdd(four, factor, sums[2*half+i])
				}
			}
			advance(term, 24)
		})
		for i, sum := range sums {
			VMOVDQU(sum, at(dst, 32*i))
		}
		MOVQ(next, panel)
		advance(dst, 128)
		advance(squares, 128)
	})
	finish()
}

func kthLaneMinimum() {
	begin("kthLaneMinimum", "func(values *int32, blocks int, k int32) int32")
	values, minima, stored := arg("values"), [2]VecVirtual{splat(1<<31 - 1), splat(1<<31 - 1)}, AllocLocal(64)
	repeat(arg("blocks"), func() {
		for half, least := range minima {
			VPMINSD(at(values, 32*half), least, least)
		}
		advance(values, 64)
	})
	ranks := [2]VecVirtual{zeroed(), zeroed()}
	VMOVDQU(minima[0], stored)
	VMOVDQU(minima[1], stored.Offset(32))
	for lane := range 16 {
		other, above := YMM(), YMM()
		VPBROADCASTD(stored.Offset(4*lane), other)
		for half, rank := range ranks {
			VPCMPGTD(other, minima[half], above)
			VPSUBD(above, rank, rank)
		}
	}
	k, lowest := splatArg("k"), splat(1<<31)
	for half, rank := range ranks {
		VPCMPGTD(rank, k, rank)
		VPBLENDVB(rank, minima[half], lowest, minima[half])
	}
	VPMAXSD(minima[1], minima[0], minima[0])
	Store(reduce(VPMAXSD, minima[0]), ReturnIndex(0))
	finish()
}

func maskBelow() {
	begin("maskBelow", "func(masks *uint16, values *int32, blocks int, bound int32)")
	masks, values, bound := arg("masks"), arg("values"), splatArg("bound")
	repeat(arg("blocks"), func() {
		for half := range 2 {
			below, mask := YMM(), GP32()
			VPCMPGTD(at(values, 32*half), bound, below)
			VMOVMSKPS(below, mask)
			MOVB(mask.As8(), at(masks, half))
		}
		advance(values, 64)
		advance(masks, 2)
	})
	finish()
}

func indices() {
	begin("indices", "func(dst *int32, masks *uint16, words int) int")
	const together = 6
	dst, masks, count, first := arg("dst"), arg("masks"), GP64(), GP64()
	XORQ(count, count)
	XORQ(first, first)
	repeat(arg("words"), func() {
		word, marked, next := GP64(), GP64(), GP64()
		MOVQ(at(masks, 0), word)
		LEAQ(Mem{Base: dst, Index: count, Scale: 4}, next)
		POPCNTQ(word, marked)
		ADDQ(marked, count)
		Label("some")
		for i := range together {
			index := GP64()
			TZCNTQ(word, index)
			ADDQ(first, index)
			MOVL(index.As32(), at(next, 4*i))
			BLSRQ(word, word)
		}
		LEAQ(at(next, 4*together), next)
		JNZ(LabelRef("some"))
		advance(masks, 8)
		advance(first, 64)
	})
	Store(count, ReturnIndex(0))
	RET()
}

// addLogs adds roughLog of each lane to sum.
func addLogs(v, sum VecVirtual) {
	VCVTDQ2PS(v, v)
	VPSRLD(U8(23-logFractionBits), v, v)
	VPADDD(v, sum, sum)
}

const logFractionBits = 8

func logResiduals() {
	begin("logResiduals", "func(x, y, mean *int16, blocks int, width, share int32) int32")
	x, y, mean, sum := arg("x"), arg("y"), arg("mean"), zeroed()
	width, share := splatArg16("width"), splatArg16("share")
	repeat(arg("blocks"), func() {
		residual, part, pairs := YMM(), YMM(), YMM()
		VMOVDQU(at(y, 0), part)
		VPSUBW(at(x, 0), part, residual)
		VPMULHRSW(share, part, part)
		VPADDW(at(mean, 0), part, part)
		VMOVDQU(part, at(mean, 0))
		for _, unpack := range []func(...Op){VPUNPCKLWD, VPUNPCKHWD} {
			unpack(width, residual, pairs)
			VPMADDWD(pairs, pairs, pairs)
			addLogs(pairs, sum)
		}
		for _, pointer := range []Register{x, y, mean} {
			advance(pointer, 32)
		}
	})
	Store(reduce(VPADDD, sum), ReturnIndex(0))
	finish()
}

func logCosts() {
	begin("logCosts", "func(costs *uint16, blocks int, offset int32) int32")
	costs, offset, sum := arg("costs"), splatArg("offset"), zeroed()
	repeat(arg("blocks"), func() {
		for half := range 2 {
			v := YMM()
			VPMOVZXWD(at(costs, 16*half), v)
			VPADDD(offset, v, v)
			addLogs(v, sum)
		}
		advance(costs, 32)
	})
	Store(reduce(VPADDD, sum), ReturnIndex(0))
	finish()
}

func matchPatches() {
	begin("matchPatches", "func(best, overall *uint16, x, y *byte, origins *int32, runs, stride int)")
	Doc("matchPatchesAVX takes y two rows above and two pixels left of x, and its stride in bytes.")
	const shifts = 5
	best, overall, origins, stride := arg("best"), arg("overall"), arg("origins"), arg("stride")
	repeat(arg("runs"), func() {
		origin, x, y, least := GP64(), arg("x"), arg("y"), splat(1<<32-1)
		MOVLQSX(at(origins, 0), origin)
		LEAQ(Mem{Base: x, Index: origin, Scale: 2}, x)
		LEAQ(Mem{Base: y, Index: origin, Scale: 2}, y)
		rowOf := func(base Register, row, dx int) Mem {
			if row == 0 {
				return at(base, 2*dx)
			}
			return Mem{Base: base, Index: stride, Scale: uint8(row), Disp: 2 * dx}
		}
		own := [3]VecVirtual{YMM(), YMM(), YMM()}
		for row, v := range own {
			VMOVDQU(rowOf(x, row, 0), v)
		}
		left := GP64()
		MOVQ(U32(shifts), left)
		repeat(left, func() {
			for dx := range shifts {
				columns, d, upper, next := YMM(), YMM(), YMM(), YMM()
				for row, v := range own {
					VPSUBB(rowOf(y, row, dx), v, d)
					VPABSB(d, d)
					if row == 0 {
						VPMADDUBSW(d, d, columns)
						continue
					}
					VPMADDUBSW(d, d, d)
					VPADDUSW(d, columns, columns)
				}
				VEXTRACTI128(U8(1), columns, upper.AsX())
				VPALIGNR(U8(2), columns, upper, next)
				VPALIGNR(U8(4), columns, upper, upper)
				VPADDUSW(next, columns, columns)
				VPADDUSW(upper, columns, columns)
				VPMINUW(columns, least, least)
			}
			ADDQ(stride, y)
		})
		VPBLENDD(U8(0x80), zeroed(), least, least)
		VMOVDQU(least, at(best, 0))
		VPMINUW(at(overall, 0), least, least)
		VMOVDQU(least, at(overall, 0))
		advance(best, 32)
		advance(overall, 32)
		advance(origins, 4)
	})
	finish()
}
