package main

import "fmt"

// Go's assembler lacks most vector arithmetic, so those instructions are written as words, with the encodings of the
// Arm Architecture Reference Manual and their usual spelling beside them.

type vector uint32

func line(format string, operands ...any) { fmt.Fprintf(&text, "\t"+format+"\n", operands...) }

func word(bits uint32, format string, operands ...any) {
	line("WORD $0x%08x // %s", bits, fmt.Sprintf(format, operands...))
}

// binary returns an instruction on four 32-bit lanes.
func binary(name string, opcode uint32) func(d, n, m vector) {
	return func(d, n, m vector) {
		word(opcode|uint32(m<<16|n<<5|d), "%s v%d.4s, v%d.4s, v%d.4s", name, d, n, m)
	}
}

var (
	add  = binary("add", 0x4ea08400)
	fadd = binary("fadd", 0x4e20d400)
	fmul = binary("fmul", 0x6e20dc00)
	fmax = binary("fmax", 0x4e20f400)
	fmin = binary("fmin", 0x4ea0f400)
)

func scvtf(v vector) { word(0x4e21d800|uint32(v<<5|v), "scvtf v%d.4s, v%[1]d.4s", v) }

func fneg(d, n vector) { word(0x6ea0f800|uint32(n<<5|d), "fneg v%d.4s, v%d.4s", d, n) }

// fmla adds n times lane 0 of m to d.
func fmla(d, n, m vector) {
	word(0x4f801000|uint32(m<<16|n<<5|d), "fmla v%d.4s, v%d.4s, v%d.s[0]", d, n, m)
}

// smlal adds one half of n's eight int16s times lane 0 or 1 of m, which lies under 16, to d.
func smlal(d, n, m vector, half, lane uint32) {
	word(0x0f402000|half<<30|lane<<20|uint32(m<<16|n<<5|d), "%s v%d.4s, v%d.%s, v%d.h[%d]",
		[]string{"smlal", "smlal2"}[half], d, n, []string{"4h", "8h"}[half], m, lane)
}
