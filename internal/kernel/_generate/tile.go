package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A tile is 6 rows of sums, 64 bytes for each panel. It takes three quarters of the vector registers at most.
type tile [6][]VecVirtual

func newTile(panels int, create func() VecVirtual) (t tile) {
	for i := range t {
		t[i] = vectors(64*panels, create)
	}
	return t
}

type multiplyAdd func(a, b, sum VecVirtual)

func fusedMultiplyAdd(a, b, sum VecVirtual) { VFMADD231PS(a, b, sum) }

func pairMultiplyAdd(a, b, sum VecVirtual) {
	if set == avx512 {
		VPDPWSSD(a, b, sum)
	} else {
		pairMultiplyAddSoon(a, b, sum)
	}
}

// byteMultiplyAdd sums in 16 bits. The bytes of a have no sign.
func byteMultiplyAdd(a, b, sum VecVirtual) {
	product := vector()
	VPMADDUBSW(b, a, product)
	VPADDW(product, sum, sum)
}

// step adds the outer product of one 32-bit word of each row and the 64 bytes at each panel.
func (t tile) step(madd multiplyAdd, row func(i int) Mem, panels ...Register) {
	var columns []VecVirtual
	for _, panel := range panels {
		for i, v := range vectors(64, vector) {
			VMOVUPS(nth(panel, i), v)
			columns = append(columns, v)
		}
		advance(panel, 64)
	}
	for i := range t {
		a := vector()
		VBROADCASTSS(row(i), a)
		for j, b := range columns {
			madd(a, b, t[i][j])
		}
	}
}

// strip is a product tile's factors: six rows of words, and some panels.
type strip struct {
	upper, lower, row, step Register
	panels                  []Register
}

// tileFunction has body write a product tile for each instruction set and number of panels.
func tileFunction(name string, body func(s strip)) {
	inBothWidths(name, "func(c *uint32, cRow int, a *uint32, aRow, aStep int, panel *uint32, steps, panelBytes, panels int)", func() {
		for panels := set.panels; panels > 0; panels-- {
			fewer := newLabel("fewer")
			if panels > 1 {
				CMPQ(arg("panels"), U8(panels))
				JNE(LabelRef(fewer))
			}
			body(newStrip(panels))
			if finish(); panels > 1 {
				Label(fewer)
			}
		}
	})
	Doc(name + "AVX takes its strides in bytes.")
}

func newStrip(panels int) strip {
	s := strip{arg("a"), GP64(), arg("aRow"), arg("aStep"), []Register{arg("panel")}}
	LEAQ(Mem{Base: s.row, Index: s.row, Scale: 2}, s.lower)
	ADDQ(s.upper, s.lower)
	for i := range panels - 1 {
		s.panels = append(s.panels, arg("panelBytes"))
		ADDQ(s.panels[i], s.panels[i+1])
	}
	return s
}

// next multiplies one step into the tile.
func (s strip) next(t tile, madd multiplyAdd) {
	t.step(madd, func(i int) Mem {
		base := []Register{s.upper, s.lower}[i/3]
		if i%3 == 0 {
			return at(base, 0)
		}
		return Mem{Base: base, Index: s.row, Scale: uint8(i % 3)}
	}, s.panels...)
	ADDQ(s.step, s.upper)
	ADDQ(s.step, s.lower)
}

// store has add take each vector of c into the tile, and writes that back.
func (t tile) store(add func(...Op)) {
	c, cRow := arg("c"), arg("cRow")
	for i := range t {
		for j, v := range t[i] {
			add(nth(c, j), v, v)
			VMOVUPS(v, nth(c, j))
		}
		ADDQ(cRow, c)
	}
}

// productTile serves all element types: a word is one float32, two int16 or four bytes.
func productTile(name string, madd multiplyAdd, add func(...Op)) {
	tileFunction(name, func(s strip) { s.multiply(madd, add) })
}

func (s strip) multiply(madd multiplyAdd, add func(...Op)) {
	t, ahead, cRow := newTile(len(s.panels), zeroed), arg("c"), arg("cRow")
	for range t {
		for i := range s.panels {
			PREFETCHT0(at(ahead, 64*i))
		}
		PREFETCHT0(at(ahead, 64*len(s.panels)-1))
		ADDQ(cRow, ahead)
	}
	repeat(arg("steps"), func() { s.next(t, madd) })
	t.store(add)
}

// smallTile takes words of four bytes: a's from 0 to 63, and the panel's within ±31. Without VNNI, eight
// steps of those are summed in 16 bits.
func smallTile() {
	const together = 8 // smallSteps
	ones := GLOBL("ones", RODATA|NOPTR)
	DATA(0, U32(0x10001))
	tileFunction("tileSmall", func(s strip) {
		if set == avx512 {
			s.multiply(func(a, b, sum VecVirtual) { VPDPBUSD(b, a, sum) }, VPADDD)
			return
		}
		groups := arg("steps")
		SHRQ(U8(bits.TrailingZeros(together)), groups)
		repeat(groups, func() {
			t := newTile(1, vector)
			s.next(t, func(a, b, sum VecVirtual) { VPMADDUBSW(b, a, sum) })
			for range together - 1 {
				s.next(t, byteMultiplyAdd)
			}
			one := vector()
			VPBROADCASTD(ones, one)
			t.store(func(operands ...Op) {
				VPMADDWD(one, operands[1], operands[1])
				VPADDD(operands...)
			})
		})
	})
}

// pairMultiplyAddSoon is for a single sum, to which the next product is added at once: VNNI would make that wait.
func pairMultiplyAddSoon(a, b, sum VecVirtual) {
	product := vector()
	VPMADDWD(a, b, product)
	VPADDD(product, sum, sum)
}

func sparseProducts() {
	inBothWidths("sparseProducts", "func(dst *int32, x *int16, chosen *int32, count int, panel *uint32)", func() {
		x, chosen, panel, sums := arg("x"), arg("chosen"), arg("panel"), vectors(64, zeroed)
		repeat(arg("count"), func() {
			step, pair := GP64(), vector()
			MOVLQSX(at(chosen, 0), step)
			VPBROADCASTD(Mem{Base: x, Index: step, Scale: 2}, pair)
			SHLQ(U8(5), step)
			for i, sum := range sums {
				weights := vector()
				VMOVUPS(nth(panel, i).Idx(step, 1), weights)
				pairMultiplyAddSoon(pair, weights, sum)
			}
			advance(chosen, 4)
		})
		storeAll(arg("dst"), sums)
		finish()
	})
}

func storeAll(dst Register, all []VecVirtual) {
	for i, v := range all {
		VMOVUPS(v, nth(dst, i))
	}
}

func addTails() {
	begin("addTails", "func(row *int32, entries *uint16, tails *uint32, count int)")
	const group, placeBits = 8, 20 // tailGroup and tailPlaceBits
	row, entries, tails := arg("row"), arg("entries"), arg("tails")
	address := func(tail int) Register {
		r := GP64()
		MOVL(at(tails, 4*tail), r.As32())
		ANDL(U32(1<<placeBits-1), r.As32())
		LEAQ(Mem{Base: entries, Index: r, Scale: 4}, r)
		return r
	}
	repeat(arg("count"), func() {
		entry, ahead, groups, factor := address(0), address(group), GP64(), GP32()
		for line := range 3 {
			PREFETCHT0(at(ahead, 64*line))
		}
		MOVL(at(tails, 0), groups.As32())
		SHRL(U8(placeBits), groups.As32())
		MOVWLSX(at(entry, 2), factor)
		repeat(groups, func() {
			// Reading some entries before any is added is a tenth faster.
			const together = 4
			for range group / together {
				var indices, products [together]GPVirtual
				for i := range together {
					indices[i], products[i] = GP64(), GP32()
					MOVWQZX(at(entry, 4*i), indices[i])
					MOVWLSX(at(entry, 4*i+2), products[i])
					IMULL(factor, products[i])
				}
				for i, product := range products {
					ADDL(product, Mem{Base: row, Index: indices[i], Scale: 4})
				}
				advance(entry, 4*together)
			}
		})
		advance(tails, 4)
	})
	RET()
}

func convolvePool() {
	inBothWidths("convolvePool", "func(above, below *float32, pixels *uint32, origins *int32, gains *int16, tiles int, taps *int32, steps int, panel *int8, scales *int16, bias int32)", func() {
		origins, gains, tiles := arg("origins"), arg("gains"), arg("tiles")
		repeat(tiles, func() {
			pixels := arg("pixels")
			var patch [6]Register
			for i := range patch {
				patch[i] = GP64()
				MOVLQSX(at(origins, 4*i), patch[i])
				LEAQ(Mem{Base: pixels, Index: patch[i], Scale: 4}, patch[i])
			}
			t, taps, panel := newTile(1, zeroed), arg("taps"), arg("panel")
			repeat(arg("steps"), func() {
				tap := GP64()
				MOVLQSX(at(taps, 0), tap)
				t.step(byteMultiplyAdd, func(i int) Mem { return Mem{Base: patch[i], Index: tap, Scale: 4} }, panel)
				advance(taps, 4)
			})
			scales := arg("scales")
			for i := range t {
				gain := vector()
				VPBROADCASTW(at(gains, 2*i), gain)
				for half, v := range t[i] {
					VPMULHRSW(nth(scales, half), v, v)
					VPMULHRSW(gain, v, v)
				}
			}
			// max(r − b, 0) = max(r, b) − b, and max(−r − b, 0) = −(min(r, −b) + b).
			bound := splatArg16("bias")
			for _, side := range []struct {
				name       string
				clamp, add func(...Op)
			}{{"above", VPMAXSW, VADDPS}, {"below", VPMINSW, VSUBPS}} {
				pool := arg(side.name)
				for half, sum := range vectors(64, vector) {
					VPMULLW(splat16(-int16(len(t))), bound, sum)
					for i := range t {
						v := vector()
						side.clamp(bound, t[i][half], v)
						VPADDW(v, sum, sum)
					}
					widenHalves(sum, func(quarter int, v VecVirtual) {
						old := vector()
						VCVTDQ2PS(v, v)
						VMOVUPS(nth(pool, 2*half+quarter), old)
						side.add(v, old, old)
						VMOVUPS(old, nth(pool, 2*half+quarter))
					})
				}
				VPSUBW(bound, zeroed(), bound)
			}
			advance(origins, 24)
			advance(gains, 12)
		})
		finish()
	})
}

func transpose() {
	begin("transpose", "func(dst *uint32, dstRow int, src *uint32, srcRow, squares int)")
	Doc("transposeAVX takes its strides in bytes.")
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
	begin("pack", "func(panels, src *uint32, srcRow, rows, count int)")
	Doc("packAVX takes its stride in bytes.")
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
