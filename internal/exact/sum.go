// Package exact adds floating-point numbers without rounding, so that a sum
// does not depend on the order of its terms.
package exact

import (
	"math"
	"math/bits"
)

const (
	digitBits = 32
	// Digit 0 starts at 2^-1074, the least float64. The top digits take carries.
	digits      = 68
	lowestPower = -1074
	// A term adds less than 2^32 to a digit, so this many cannot overflow it.
	termsBetweenCarries = 1 << 29
)

// A Sum is a fixed-point number wide enough for any sum of float64 values.
// The zero Sum is 0. It holds no pointers, so it can travel between ranks.
type Sum struct {
	digits    [digits]int64
	terms     int64
	nonFinite float64 // the IEEE sum of the infinite and NaN terms
}

// Add adds x.
func (s *Sum) Add(x float64) {
	b := math.Float64bits(x)
	exponent, mantissa := uint(b>>52)&0x7ff, b&(1<<52-1)
	if exponent == 0x7ff {
		s.nonFinite += x
		return
	}
	if exponent > 0 {
		mantissa |= 1 << 52
		exponent--
	}
	sign := int64(b)>>63 | 1
	shift := exponent % digitBits
	upper := mantissa >> (digitBits - shift)
	d := s.digits[exponent/digitBits:][:3]
	d[0] += sign * int64(uint32(mantissa<<shift))
	d[1] += sign * int64(uint32(upper))
	d[2] += sign * int64(upper>>digitBits)
	s.count(1)
}

// Merge adds t.
func (s *Sum) Merge(t *Sum) {
	for i := range s.digits {
		s.digits[i] += t.digits[i]
	}
	s.nonFinite += t.nonFinite
	s.count(t.terms + 1)
}

func (s *Sum) count(terms int64) {
	if s.terms += terms; s.terms >= termsBetweenCarries {
		s.carry()
	}
}

// carry leaves every digit but the top one in [0, 2^32).
func (s *Sum) carry() {
	for i := range digits - 1 {
		s.digits[i+1] += s.digits[i] >> digitBits
		s.digits[i] &= 1<<digitBits - 1
	}
	s.terms = 0
}

// Float64 returns the sum rounded once, to nearest even.
func (s *Sum) Float64() float64 { return s.round(53, lowestPower) }

// Float32 returns the sum rounded once, to nearest even.
func (s *Sum) Float32() float32 { return float32(s.round(24, -149)) }

// round keeps at most precision bits, none worth less than 2^leastPower.
func (s *Sum) round(precision, leastPower int) float64 {
	if s.nonFinite != 0 {
		return s.nonFinite
	}
	magnitude, sign := *s, 1.0
	magnitude.carry()
	d := &magnitude.digits
	if d[digits-1] < 0 {
		for i := range d {
			d[i] = -d[i]
		}
		magnitude.carry()
		sign = -1
	}
	top := digits - 1
	for top > 0 && d[top] == 0 {
		top--
	}
	length := top*digitBits + bits.Len64(uint64(d[top]))
	dropped := max(length-precision, leastPower-lowestPower)
	bit := func(i int) uint64 { return uint64(d[i/digitBits]>>(i%digitBits)) & 1 }
	var kept uint64
	for i := length - 1; i >= dropped; i-- {
		kept = kept<<1 | bit(i)
	}
	if half := dropped - 1; half >= 0 && bit(half) == 1 {
		below := d[half/digitBits] & (1<<(half%digitBits) - 1)
		for _, digit := range d[:half/digitBits] {
			below |= digit
		}
		if below != 0 || kept&1 == 1 {
			kept++
		}
	}
	return sign * math.Ldexp(float64(kept), dropped+lowestPower)
}
