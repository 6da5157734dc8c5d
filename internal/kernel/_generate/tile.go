package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A tile is 6 rows by 16 columns of 32-bit sums: 12 of the 16 vector registers.
type tile [6][2]VecVirtual

func newTile() (t tile) {
	for i := range t {
		t[i] = [2]VecVirtual{zeroed(), zeroed()}
	}
	return t
}

type multiplyAdd func(a, b, sum VecVirtual)

func fusedMultiplyAdd(a, b, sum VecVirtual) { VFMADD231PS(a, b, sum) }

func pairMultiplyAdd(a, b, sum VecVirtual) {
	product := YMM()
	VPMADDWD(a, b, product)
	VPADDD(product, sum, sum)
}

// step adds the outer product of one 32-bit word of each row and the 64 bytes at panel.
func (t tile) step(madd multiplyAdd, row func(i int) Mem, panel Register) {
	left, right := YMM(), YMM()
	VMOVDQU(at(panel, 0), left)
	VMOVDQU(at(panel, 32), right)
	for i := range t {
		a := YMM()
		VBROADCASTSS(row(i), a)
		madd(a, left, t[i][0])
		madd(a, right, t[i][1])
	}
	advance(panel, 64)
}

// productTile serves both element types: a word is one float32 or two int16.
func productTile(name string, madd multiplyAdd, add func(...Op)) {
	TEXT(name, NOSPLIT, "func(c *uint32, cRow int, a *uint32, aRow, aStep int, panel *uint32, steps int)")
	Doc(name + " takes its strides in bytes.")
	Pragma("noescape")
	upper, aRow, aStep, panel := arg("a"), arg("aRow"), arg("aStep"), arg("panel")
	lower := GP64()
	LEAQ(Mem{Base: aRow, Index: aRow, Scale: 2}, lower)
	ADDQ(upper, lower)
	c, cRow, ahead := arg("c"), arg("cRow"), arg("c")
	t := newTile()
	for range t {
		PREFETCHT0(at(ahead, 0))
		PREFETCHT0(at(ahead, 63))
		ADDQ(cRow, ahead)
	}
	repeat(arg("steps"), func() {
		t.step(madd, func(i int) Mem {
			base := []Register{upper, lower}[i/3]
			if i%3 == 0 {
				return at(base, 0)
			}
			return Mem{Base: base, Index: aRow, Scale: uint8(i % 3)}
		}, panel)
		ADDQ(aStep, upper)
		ADDQ(aStep, lower)
	})
	for i := range t {
		for half, v := range t[i] {
			add(at(c, 32*half), v, v)
			VMOVDQU(v, at(c, 32*half))
		}
		ADDQ(cRow, c)
	}
	finish()
}

func sparseProducts() {
	TEXT("sparseProductsAVX2", NOSPLIT, "func(dst *int32, x *int16, chosen *int32, count int, panel *uint32)")
	Pragma("noescape")
	x, chosen, panel, sums := arg("x"), arg("chosen"), arg("panel"), [2]VecVirtual{zeroed(), zeroed()}
	repeat(arg("count"), func() {
		step, pair := GP64(), YMM()
		MOVLQSX(at(chosen, 0), step)
		VPBROADCASTD(Mem{Base: x, Index: step, Scale: 2}, pair)
		SHLQ(U8(5), step)
		for half, sum := range sums {
			weights := YMM()
			VMOVDQU(Mem{Base: panel, Index: step, Scale: 1, Disp: 32 * half}, weights)
			pairMultiplyAdd(pair, weights, sum)
		}
		advance(chosen, 4)
	})
	dst := arg("dst")
	VMOVDQU(sums[0], at(dst, 0))
	VMOVDQU(sums[1], at(dst, 32))
	finish()
}

func convolvePool() {
	TEXT("convolvePoolAVX2", NOSPLIT, "func(pool *float32, pixels *int16, origins *int32, gains *float32, tiles int, taps *int32, steps int, panel *uint32, bias float32)")
	Pragma("noescape")
	origins, gains, tiles := arg("origins"), arg("gains"), arg("tiles")
	repeat(tiles, func() {
		pixels := arg("pixels")
		var patch [6]Register
		for i := range patch {
			patch[i] = GP64()
			MOVLQSX(at(origins, 4*i), patch[i])
			LEAQ(Mem{Base: pixels, Index: patch[i], Scale: 2}, patch[i])
		}
		t, taps, panel := newTile(), arg("taps"), arg("panel")
		repeat(arg("steps"), func() {
			tap := GP64()
			MOVLQSX(at(taps, 0), tap)
			t.step(pairMultiplyAdd, func(i int) Mem { return Mem{Base: patch[i], Index: tap, Scale: 2} }, panel)
			advance(taps, 4)
		})
		for i := range t {
			gain := YMM()
			VBROADCASTSS(at(gains, 4*i), gain)
			for _, v := range t[i] {
				VCVTDQ2PS(v, v)
				VMULPS(gain, v, v)
			}
		}
		// relu(r − b) = max(r, b) − b, and relu(−r − b) = −min(r, −b) − b: the caller takes the b off.
		pool, bound := arg("pool"), splatArg("bias")
		for side, clamp := range []func(...Op){VMAXPS, VMINPS} {
			for half := range 2 {
				sum, clamped := YMM(), YMM()
				clamp(bound, t[0][half], sum)
				for i := 1; i < len(t); i++ {
					clamp(bound, t[i][half], clamped)
					VADDPS(clamped, sum, sum)
				}
				VADDPS(at(pool, 64*side+32*half), sum, sum)
				VMOVUPS(sum, at(pool, 64*side+32*half))
			}
			if side == 0 {
				VSUBPS(bound, zeroed(), bound)
			}
		}
		advance(origins, 24)
		advance(gains, 24)
	})
	finish()
}

func transpose() {
	TEXT("transposeAVX2", NOSPLIT, "func(dst *uint32, dstRow int, src *uint32, srcRow, squares int)")
	Doc("transposeAVX2 takes its strides in bytes.")
	Pragma("noescape")
	dst, dstRow, src, srcRow := arg("dst"), arg("dstRow"), arg("src"), arg("srcRow")
	repeat(arg("squares"), func() {
		for half := range 2 {
			// Vector i holds four columns of row i and of row i+4.
			rows, row := [4]VecVirtual{YMM(), YMM(), YMM(), YMM()}, GP64()
			MOVQ(src, row)
			for _, v := range rows {
				VMOVDQU(at(row, 16*half), v.AsX())
				VINSERTI128(U8(1), Mem{Base: row, Index: srcRow, Scale: 4, Disp: 16 * half}, v, v)
				ADDQ(srcRow, row)
			}
			for _, unpack := range []func(...Op){VPUNPCKLDQ, VPUNPCKHDQ} {
				upper, lower, column := YMM(), YMM(), YMM()
				unpack(rows[1], rows[0], upper)
				unpack(rows[3], rows[2], lower)
				for _, join := range []func(...Op){VPUNPCKLQDQ, VPUNPCKHQDQ} {
					join(lower, upper, column)
					VMOVDQU(column, at(dst, 0))
					ADDQ(dstRow, dst)
				}
			}
		}
		advance(src, 32)
	})
	finish()
}

func pack() {
	TEXT("packAVX2", NOSPLIT, "func(panels, src *uint32, srcRow, rows, count int)")
	Doc("packAVX2 takes its stride in bytes.")
	Pragma("noescape")
	panels, src, srcRow, panelBytes := arg("panels"), arg("src"), arg("srcRow"), arg("rows")
	SHLQ(U8(6), panelBytes)
	repeat(arg("rows"), func() {
		from, to := GP64(), GP64()
		MOVQ(src, from)
		MOVQ(panels, to)
		repeat(arg("count"), func() {
			PREFETCHT0(Mem{Base: from, Index: srcRow, Scale: 4})
			for half := range 2 {
				v := YMM()
				VMOVDQU(at(from, 32*half), v)
				VMOVDQU(v, at(to, 32*half))
			}
			advance(from, 64)
			ADDQ(panelBytes, to)
		})
		ADDQ(srcRow, src)
		advance(panels, 64)
	})
	finish()
}
