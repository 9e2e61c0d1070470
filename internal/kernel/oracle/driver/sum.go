package driver

import (
	"cmp"
	"math"
	"math/big"
	"reflect"
)

// Float is any type that can be summed exactly.
type Float interface{ ~float32 | ~float64 }

// A Loop holds the exact sums of one for statement while it runs.
type Loop struct{ sums []variableSum }

// running is the outermost Loop that has begun, or nil. Sums of those inside it are ordinary.
var running *Loop

type variableSum struct {
	variable any // a pointer to a Float
	total    *exactSum
	store    func()
}

// Begin marks the start of the loop.
func (l *Loop) Begin() { running = cmp.Or(running, l) }

// End rounds each sum into its variable.
func (l *Loop) End() {
	for _, s := range l.sums {
		s.store()
	}
	if l.sums = nil; running == l {
		running = nil
	}
}

// An Update adds terms to a variable: exactly, if it has a total.
type Update[T Float] struct {
	variable *T
	total    *exactSum
}

// At starts an update of *p, which is exact if one of the loops is running.
func At[T Float](p *T, loops ...*Loop) Update[T] {
	for _, l := range loops {
		if l != running {
			continue
		}
		for _, s := range l.sums {
			if q, ok := s.variable.(*T); ok && q == p {
				return Update[T]{p, s.total}
			}
		}
		return Update[T]{p, open(l, p)}
	}
	return Update[T]{variable: p}
}

func open[T Float](l *Loop, p *T) *exactSum {
	total := new(exactSum)
	total.add(float64(*p))
	l.sums = append(l.sums, variableSum{p, total, func() { *p = round[T](total) }})
	return total
}

// Add adds a term.
func (u Update[T]) Add(x T) Update[T] {
	if u.total != nil {
		u.total.add(float64(x))
	} else {
		*u.variable += x
	}
	return u
}

// Sub subtracts a term.
func (u Update[T]) Sub(x T) Update[T] { return u.Add(-x) }

const (
	lowBits     = 26
	maxExponent = 2047
	unitScale   = -1075 // a significand with biased exponent e counts units of 2^(e+unitScale)
)

// An exactSum totals significands by exponent, in halves so that 2^36 terms fit.
type exactSum struct {
	high, low [maxExponent]int64
	nonFinite float64
	positive  bool // some term was not -0, so a zero total is +0
}

func (s *exactSum) add(x float64) {
	bits := math.Float64bits(x)
	s.positive = s.positive || bits != 1<<63
	e, m := bits>>52&maxExponent, int64(bits&(1<<52-1))
	switch e {
	case maxExponent:
		s.nonFinite += x
		return
	case 0:
		e = 1
	default:
		m |= 1 << 52
	}
	if x < 0 {
		m = -m
	}
	s.high[e] += m >> lowBits
	s.low[e] += m & (1<<lowBits - 1)
}

func round[T Float](s *exactSum) T {
	if s.nonFinite != 0 {
		return T(s.nonFinite)
	}
	if !s.positive {
		return T(math.Copysign(0, -1))
	}
	var units, part big.Int
	for e := range uint(maxExponent) {
		if s.high[e] != 0 || s.low[e] != 0 {
			units.Add(&units, part.Lsh(part.SetInt64(s.high[e]), e+lowBits))
			units.Add(&units, part.Lsh(part.SetInt64(s.low[e]), e))
		}
	}
	total := new(big.Float).SetInt(&units)
	total.SetMantExp(total, unitScale)
	if reflect.TypeFor[T]().Kind() == reflect.Float32 {
		x, _ := total.Float32()
		return T(x)
	}
	x, _ := total.Float64()
	return T(x)
}
