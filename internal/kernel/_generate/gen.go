// Command gen writes the x86-64 kernels. Each has a portable twin in ../portable.go, which defines its result.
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
	productTile("tileFloat", fusedMultiplyAdd, VADDPS)
	productTile("tileInt", pairMultiplyAdd, VPADDD)
	smallTile()
	convolvePool()
	columnMoments()
	patchGains()
	cosSin()
	widen("widen", "int32", 4, func(src, dst Op) { VPMOVSXDQ(src, dst) })
	widen("widenShort", "int16", 2, func(src, dst Op) { VPMOVSXWQ(src, dst) })
	squaredDistances()
	sparseProducts()
	shiftIn()
	prefetch()
	addScaled()
	leak()
	softmax()
	dot()
	coarseDistances()
	addTails()
	kthLaneMinimum()
	maskBelow()
	indices()
	logResiduals()
	logCosts()
	matchPatches()
	scale()
	maskAbove()
	roots()
	fold()
	transpose()
	pack()
	Generate()
}

// instructionSet is what the code at hand is written for.
type instructionSet struct {
	bytes  int // of a vector
	panels int // that a product tile covers at most
}

var (
	avx2   = instructionSet{32, 1}
	avx512 = instructionSet{64, 4} // with its dot products, VNNI
	set    = avx2
)

// begin starts a function.
func begin(name, signature string) {
	TEXT(name+"AVX", NOSPLIT, signature)
	Pragma("noescape")
}

// inBothWidths has body write a function for each instruction set. The first field of the active path chooses.
func inBothWidths(name, signature string, body func()) {
	begin(name, signature)
	narrow := newLabel("avx2_")
	CMPB(NewDataAddr(Symbol{Name: "·active"}, 0), U8(0))
	JEQ(LabelRef(narrow))
	set = avx512
	body()
	Label(narrow)
	set = avx2
	body()
}

func vector() VecVirtual {
	if set == avx512 {
		return ZMM()
	}
	return YMM()
}

// vectors returns as many as hold so many bytes.
func vectors(bytes int, create func() VecVirtual) (all []VecVirtual) {
	for range bytes / set.bytes {
		all = append(all, create())
	}
	return all
}

// nth is the place of a vector in an array of them.
func nth(base Register, i int) Mem { return at(base, i*set.bytes) }

var labels int

func newLabel(kind string) string {
	labels++
	return fmt.Sprint(kind, labels)
}

// repeat emits a loop that runs body count times, count being at least 1.
func repeat(count Op, body func()) {
	name := newLabel("loop")
	Label(name)
	body()
	DECQ(count)
	JNZ(LabelRef(name))
}

func arg(name string) Register { return Load(Param(name), GP64()) }

func at(base Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func advance(pointer Register, bytes int) { ADDQ(U32(bytes), pointer) }

func zeroed() VecVirtual {
	v := vector()
	VXORPS(v, v, v)
	return v
}

// splat fills a vector with a 32-bit pattern.
func splat(pattern uint32) VecVirtual {
	r, v := GP32(), vector()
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
	v := vector()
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
