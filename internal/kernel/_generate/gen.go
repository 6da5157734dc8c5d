// Command gen writes the AVX2 kernels. Each has a portable twin in ../portable.go, which defines its result.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	ConstraintExpr("!noasm")
	productTile("tileFloatAVX2", fusedMultiplyAdd, VADDPS)
	productTile("tileIntAVX2", pairMultiplyAdd, VPADDD)
	smallTile()
	convolvePool()
	cosSin()
	widen("widenAVX2", "int32", 4, func(src, dst Op) { VPMOVSXDQ(src, dst) })
	widen("widenShortAVX2", "int16", 2, func(src, dst Op) { VPMOVSXWQ(src, dst) })
	addScaled()
	leak()
	softmax()
	dot()
	squaredDistances()
	coarseDistances()
	sparseProducts()
	addTails()
	kthLaneMinimum()
	maskBelow()
	indices()
	logResiduals()
	logCosts()
	matchPatches()
	scale()
	maskAbove()
	shiftIn()
	roots()
	fold()
	transpose()
	pack()
	Generate()
}

var labels int

// repeat emits a loop that runs body count times, count being at least 1.
func repeat(count Op, body func()) {
	labels++
	name := fmt.Sprintf("loop%d", labels)
	Label(name)
	body()
	DECQ(count)
	JNZ(LabelRef(name))
}

func arg(name string) Register { return Load(Param(name), GP64()) }

func at(base Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func advance(pointer Register, bytes int) { ADDQ(U32(bytes), pointer) }

func zeroed() VecVirtual {
	v := YMM()
	VPXOR(v, v, v)
	return v
}

// splat fills a vector with a 32-bit pattern.
func splat(pattern uint32) VecVirtual {
	r, v := GP32(), YMM()
	MOVL(U32(pattern), r)
	VMOVD(r, v.AsX())
	VPBROADCASTD(v.AsX(), v)
	return v
}

func splatFloat(v float32) VecVirtual { return splat(math.Float32bits(v)) }

func splatArg(name string) VecVirtual {
	param, err := Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	v := YMM()
	VBROADCASTSS(param.Addr, v)
	return v
}

// splatArg16 fills a vector with the low half of an argument.
func splatArg16(name string) VecVirtual {
	v := splatArg(name)
	VPBROADCASTW(v.AsX(), v)
	return v
}

func finish() {
	VZEROUPPER()
	RET()
}

// reduce combines the eight 32-bit lanes of v, and leaves the result in the first too.
func reduce(combine func(...Op), v VecVirtual) GPVirtual {
	other, result := XMM(), GP32()
	VEXTRACTI128(U8(1), v, other)
	combine(other, v.AsX(), v.AsX())
	for _, order := range []uint8{0x4e, 0xb1} {
		VPSHUFD(U8(order), v.AsX(), other)
		combine(other, v.AsX(), v.AsX())
	}
	VMOVD(v.AsX(), result)
	return result
}
