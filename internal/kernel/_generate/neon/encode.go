package main

import "fmt"

// Go's assembler lacks most vector arithmetic, so those instructions are written as words, with the encodings of the
// Arm Architecture Reference Manual and their usual spelling beside them.

type vector uint32

func line(format string, operands ...any) { fmt.Fprintf(&text, "\t"+format+"\n", operands...) }

func word(bits uint32, format string, operands ...any) {
	line("WORD $0x%08x // %s", bits, fmt.Sprintf(format, operands...))
}

// binary returns an instruction on lanes of one kind.
func binary(name, lanes string, opcode uint32) func(d, n, m vector) {
	return func(d, n, m vector) {
		word(opcode|uint32(m<<16|n<<5|d), "%s v%d.%[5]s, v%[3]d.%[5]s, v%[4]d.%[5]s", name, d, n, m, lanes)
	}
}

var (
	add      = binary("add", "4s", 0x4ea08400)
	fadd     = binary("fadd", "4s", 0x4e20d400)
	fsub     = binary("fsub", "4s", 0x4ea0d400)
	smax     = binary("smax", "8h", 0x4e606400)
	smin     = binary("smin", "8h", 0x4e606c00)
	sqrdmulh = binary("sqrdmulh", "8h", 0x6e60b400)
)

func scvtf(v vector) { word(0x4e21d800|uint32(v<<5|v), "scvtf v%d.4s, v%[1]d.4s", v) }

// sxtl widens one half of n's eight int16s.
func sxtl(d, n vector, half uint32) {
	word(0x0f10a400|half<<30|uint32(n<<5|d), "%s v%d.4s, v%d.%s", []string{"sxtl", "sxtl2"}[half], d, n, []string{"4h", "8h"}[half])
}

// smlalBytes adds the products of one half of the signed bytes of n and m to d's eight int16s.
func smlalBytes(d, n, m vector, half uint32) {
	word(0x0e208000|half<<30|uint32(m<<16|n<<5|d), "%s v%d.8h, v%d.%[5]s, v%[4]d.%[5]s", []string{"smlal", "smlal2"}[half], d, n, m, []string{"8b", "16b"}[half])
}

// fmla adds n times lane 0 of m to d.
func fmla(d, n, m vector) {
	word(0x4f801000|uint32(m<<16|n<<5|d), "fmla v%d.4s, v%d.4s, v%d.s[0]", d, n, m)
}

// smlal adds one half of n's eight int16s times lane 0 or 1 of m, which lies under 16, to d.
func smlal(d, n, m vector, half, lane uint32) {
	word(0x0f402000|half<<30|lane<<20|uint32(m<<16|n<<5|d), "%s v%d.4s, v%d.%s, v%d.h[%d]",
		[]string{"smlal", "smlal2"}[half], d, n, []string{"4h", "8h"}[half], m, lane)
}
