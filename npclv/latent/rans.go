package latent

import (
	"math"
	"math/rand/v2"
	"sort"
)

// Probabilities are multiples of 2^−precision.
const precision = 26

// Stack is a message under range asymmetric numeral systems: what is pushed last is popped first.
// Beneath its own words lies an endless, fixed supply of random ones, from which bits-back coding borrows.
type Stack struct {
	state    uint64 // from 2³² up
	words    []uint32
	borrowed int
	lowest   float64
}

func spareWord(i int) uint32 { return uint32(rand.NewPCG(uint64(i), 0x5eed).Uint64()) }

// NewStack returns a stack that holds only spare bits.
func NewStack() *Stack {
	s := &Stack{state: 1<<48 | uint64(spareWord(-1))<<16}
	s.lowest = s.Bits()
	return s
}

// Bits returns the stack's length. Only differences mean anything, as what is borrowed counts as negative.
func (s *Stack) Bits() float64 {
	return math.Log2(float64(s.state)) + 32*float64(len(s.words)-s.borrowed)
}

// InitialBits returns how many spare bits the stack has needed at most.
func (s *Stack) InitialBits() float64 { return NewStack().Bits() - s.lowest }

// Unspent reports whether the stack holds just the spare bits that it began with.
func (s *Stack) Unspent() bool {
	for i, word := range s.words {
		if word != spareWord(s.borrowed-1-i) {
			return false
		}
	}
	return s.state == NewStack().state && len(s.words) == s.borrowed
}

// alphabet is some bins on the real line.
type alphabet struct {
	bins int
	// edge(k) lies between the bins k−1 and k, and edge(k+½) is the centre of bin k.
	edge func(k float64) float64
}

// below returns the probability of the bins under k. Under p each bin has at least one unit, so that any value can
// be coded. Under q that would now and then draw a latent far from the posterior, which costs thousands of bits.
func (a alphabet) below(l logistic, k int, posterior bool) uint64 {
	if k == 0 || k == a.bins {
		return uint64(k / a.bins << precision)
	}
	share := l.cdf(a.edge(float64(k)))
	if posterior {
		return uint64(share * (1 << precision))
	}
	return uint64(share*float64(1<<precision-a.bins)) + uint64(k)
}

// twist is what a step under q adds to the slot. Bits that were just pushed follow the record, and latents
// that were drawn from them as they are would be far from typical.
func twist(quotient uint64, posterior bool) uint64 {
	if !posterior {
		return 0
	}
	return rand.NewPCG(quotient, 1).Uint64()
}

const slotMask = 1<<precision - 1

func (s *Stack) push(a alphabet, l logistic, k int, posterior bool) {
	start := a.below(l, k, posterior)
	frequency := a.below(l, k+1, posterior) - start
	if s.state>>(64-precision) >= frequency {
		s.words, s.state = append(s.words, uint32(s.state)), s.state>>32
	}
	quotient := s.state / frequency
	s.state = quotient<<precision | (s.state%frequency+start-twist(quotient, posterior))&slotMask
}

func (s *Stack) pop(a alphabet, l logistic, posterior bool) (k int) {
	slot := (s.state + twist(s.state>>precision, posterior)) & slotMask
	k = sort.Search(a.bins, func(k int) bool { return a.below(l, k+1, posterior) > slot })
	start := a.below(l, k, posterior)
	if s.state = (a.below(l, k+1, posterior)-start)*(s.state>>precision) + slot - start; s.state >= 1<<32 {
		return k
	}
	if last := len(s.words) - 1; last >= 0 {
		s.state, s.words = s.state<<32|uint64(s.words[last]), s.words[:last]
	} else {
		s.state, s.borrowed = s.state<<32|uint64(spareWord(s.borrowed)), s.borrowed+1
	}
	return k
}
