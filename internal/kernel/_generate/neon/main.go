// Command neon writes the arm64 twins of the product and convolution tiles to the file that it is given.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
)

var text bytes.Buffer

// A tile's 6 rows by 16 columns of sums take V8 to V31. A step's panel lies in V0 to V3, and a row's word in V4 or V5.
const rows, quarters = 6, 4

func sum(row, quarter int) vector { return vector(8 + quarters*row + quarter) }

func eachSum(emit func(row, quarter int)) {
	for i := range rows * quarters {
		emit(i/quarters, i%quarters)
	}
}

func clearTile() {
	eachSum(func(row, quarter int) { line("VEOR V%d.B16, V%[1]d.B16, V%[1]d.B16", sum(row, quarter)) })
}

// repeat emits a loop that counts a register down from at least 1.
func repeat(label, count string, body func()) {
	fmt.Fprintf(&text, "\n%s:\n", label)
	body()
	line("SUBS $1, %s", count)
	line("BNE %s", label)
}

// A step adds the outer product of a word of each row, which load fetches, and the 64 bytes at R0.
type step func(load func(row int, into vector))

func floatStep(load func(row int, into vector)) {
	line("VLD1.P 64(R0), [V0.S4, V1.S4, V2.S4, V3.S4]")
	for row := range rows {
		own := vector(4 + row%2)
		load(row, own)
		for quarter := range quarters {
			fmla(sum(row, quarter), vector(quarter), own)
		}
	}
}

func intStep(load func(row int, into vector)) {
	// These part the pairs: V0 and V2 get the first elements, and V1 and V3 the second.
	line("VLD2.P 32(R0), [V0.H8, V1.H8]")
	line("VLD2.P 32(R0), [V2.H8, V3.H8]")
	for row := range rows {
		own := vector(4 + row%2)
		load(row, own)
		for element := range uint32(2) {
			for quarter := range quarters {
				smlal(sum(row, quarter), vector(quarter&2)+vector(element), own, uint32(quarter&1), element)
			}
		}
	}
}

// The addresses of the rows lie in R6 to R11.
func rowRegister(row int) string { return fmt.Sprint("R", 6+row) }

func productTile(name string, multiply step, plus func(d, n, m vector)) {
	fmt.Fprintf(&text, "\nTEXT ·%s(SB), NOSPLIT, $0-72\n", name)
	for _, load := range []string{"c+0(FP), R1", "cRow+8(FP), R2", "a+16(FP), R6", "aRow+24(FP), R3", "aStep+32(FP), R4", "panel+40(FP), R0", "steps+48(FP), R5"} {
		line("MOVD %s", load)
	}
	for row := 1; row < rows; row++ {
		line("ADD R3, %s, %s", rowRegister(row-1), rowRegister(row))
	}
	line("MOVD $0, R3")
	clearTile()
	repeat("step", "R5", func() {
		multiply(func(row int, into vector) { line("FMOVS (%s)(R3), F%d", rowRegister(row), into) })
		line("ADD R4, R3")
	})
	eachSum(func(row, quarter int) {
		line("FMOVQ %d(R1), F0", 16*quarter)
		plus(0, 0, sum(row, quarter))
		if line("FMOVQ F0, %d(R1)", 16*quarter); quarter == quarters-1 {
			line("ADD R2, R1")
		}
	})
	line("RET")
}

// byteStep adds the products of the pair of pixels at R3 from each row, and the 32 pairs of weights at R0. A filter's
// weights sum to 0, so it may take 128 off each pixel, which V7 does.
func byteStep() {
	line("VLD2.P 32(R0), [V0.B16, V1.B16]")
	line("VLD2.P 32(R0), [V2.B16, V3.B16]")
	for row := range rows {
		line("ADD R3<<2, %s, R15", rowRegister(row))
		line("VLD2R (R15), [V4.B16, V5.B16]")
		for element := range vector(2) {
			line("VEOR V7.B16, V%d.B16, V%[1]d.B16", 4+element)
			for quarter := range quarters {
				smlalBytes(sum(row, quarter), vector(quarter&2)+element, 4+element, uint32(quarter&1))
			}
		}
	}
}

// addClamped adds a tile's columns, each element clamped by V6 and less that, to the floats at a register.
func addClamped(pool string, clamp, plus func(d, n, m vector)) {
	for quarter := range quarters {
		line("VEOR V0.B16, V0.B16, V0.B16")
		for row := range rows {
			clamp(1, sum(row, quarter), 6)
			line("VSUB V6.H8, V1.H8, V1.H8")
			line("VADD V1.H8, V0.H8, V0.H8")
		}
		for half := range 2 {
			sxtl(1, 0, uint32(half))
			scvtf(1)
			line("FMOVQ %d(%s), F2", 32*quarter+16*half, pool)
			plus(2, 2, 1)
			line("FMOVQ F2, %d(%s)", 32*quarter+16*half, pool)
		}
	}
}

func convolvePool() {
	text.WriteString("\nTEXT ·convolvePoolNEON(SB), NOSPLIT, $0-84\n")
	for _, load := range []string{"above+0(FP), R1", "below+8(FP), R19", "pixels+16(FP), R2", "origins+24(FP), R12", "gains+32(FP), R13", "tiles+40(FP), R14", "scales+72(FP), R22"} {
		line("MOVD %s", load)
	}
	line("MOVW bias+80(FP), R20")
	line("NEG R20, R21")
	line("VMOVI $128, V7.B16")
	repeat("tile", "R14", func() {
		for row := range rows {
			line("MOVW.P 4(R12), R3")
			line("ADD R3<<2, R2, %s", rowRegister(row))
		}
		for _, load := range []string{"taps+48(FP), R4", "steps+56(FP), R5", "panel+64(FP), R0"} {
			line("MOVD %s", load)
		}
		clearTile()
		repeat("step", "R5", func() {
			line("MOVW.P 4(R4), R3")
			byteStep()
		})
		line("VLD1 (R22), [V0.H8, V1.H8, V2.H8, V3.H8]")
		eachSum(func(row, quarter int) {
			if quarter == 0 {
				line("VLD1R.P 2(R13), [V4.H8]")
			}
			sqrdmulh(sum(row, quarter), sum(row, quarter), vector(quarter))
			sqrdmulh(sum(row, quarter), sum(row, quarter), 4)
		})
		line("VDUP R20, V6.H8")
		addClamped("R1", smax, fadd)
		line("VDUP R21, V6.H8")
		addClamped("R19", smin, fsub)
	})
	line("RET")
}

func main() {
	text.WriteString("// Code generated by _generate/neon. DO NOT EDIT.\n\n//go:build !noasm\n\n#include \"textflag.h\"\n")
	productTile("tileFloatNEON", floatStep, fadd)
	productTile("tileIntNEON", intStep, add)
	convolvePool()
	if err := os.WriteFile(os.Args[1], text.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}
