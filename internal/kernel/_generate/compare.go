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
	inBothWidths("matchPatches", "func(best, overall *uint16, x, y *byte, origins *int32, runs, stride int)", func() {
		const shifts, side, runBytes = 5, 3, 32
		together, origins, stride, run := set.bytes/runBytes, arg("origins"), arg("stride"), GP64()
		XORQ(run, run)
		again := newLabel("runs")
		Label(again)
		// A wide vector holds two runs. The last of an odd number is taken twice.
		runs, xs, ys := make([]Register, together), make([]Register, together), make([]Register, together)
		for i := range runs {
			origin, last := GP64(), arg("runs")
			runs[i], xs[i], ys[i] = last, arg("x"), arg("y")
			DECQ(last)
			CMPQ(run, last)
			CMOVQLT(run, last)
			MOVLQSX(at(origins, 0).Idx(runs[i], 4), origin)
			LEAQ(at(xs[i], 0).Idx(origin, 2), xs[i])
			LEAQ(at(ys[i], 0).Idx(origin, 2), ys[i])
			SHLQ(U8(5), runs[i])
			INCQ(run)
		}
		// rows loads some from the bases on.
		rows := func(bases []Register, count int) (all []VecVirtual) {
			offset := GP64()
			XORQ(offset, offset)
			for range count {
				v := vector()
				if VMOVUPS(at(bases[0], 0).Idx(offset, 1), v.AsY()); set == avx512 {
					VINSERTI64X4(U8(1), at(bases[1], 0).Idx(offset, 1), v, v)
				}
				all = append(all, v)
				ADDQ(stride, offset)
			}
			return all
		}
		own, least, left := rows(xs, side), splat(1<<32-1), GP64()
		MOVQ(U32(shifts), left)
		repeat(left, func() {
			other := rows(ys, side+shifts-1)
			for dy := range shifts {
				VPMINUW(patchDistances(own, other[dy:]), least, least)
			}
			for _, y := range ys {
				advance(y, 2)
			}
		})
		best, overall := arg("best"), arg("overall")
		for i, offset := range runs {
			costs := YMM()
			if i > 0 {
				VEXTRACTI64X4(U8(1), least, least.AsY())
			}
			VXORPS(costs, costs, costs)
			VPBLENDD(U8(0x80), costs, least.AsY(), costs)
			VMOVUPS(costs, at(best, 0).Idx(offset, 1))
			VPMINUW(at(overall, 0).Idx(offset, 1), costs, costs)
			VMOVUPS(costs, at(overall, 0).Idx(offset, 1))
		}
		CMPQ(run, arg("runs"))
		JL(LabelRef(again))
		finish()
	})
	Doc("matchPatchesAVX takes y two rows above and two pixels left of x, and its stride in bytes.")
}

// patchDistances returns the squared distances of the patches in three rows, each in the place of its first column.
func patchDistances(own, other []VecVirtual) VecVirtual {
	columns, d, upper, next := vector(), vector(), vector(), vector()
	for row, v := range own {
		VPSUBB(other[row], v, d)
		VPABSB(d, d)
		if row == 0 {
			VPMADDUBSW(d, d, columns)
			continue
		}
		VPMADDUBSW(d, d, d)
		VPADDUSW(d, columns, columns)
	}
	if set == avx512 {
		VALIGND(U8(4), columns, columns, upper)
	} else {
		VPERM2I128(U8(0x81), columns, columns, upper) // avo keeps a register that is only half written alive
	}
	VPALIGNR(U8(2), columns, upper, next)
	VPALIGNR(U8(4), columns, upper, upper)
	VPADDUSW(next, columns, columns)
	VPADDUSW(upper, columns, columns)
	return columns
}
