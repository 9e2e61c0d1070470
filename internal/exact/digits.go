package exact

// Digits is how many a Sum has. Digit i is worth 2^(32i-1074).
const Digits = digits

// AddDigit adds to a digit the total of so many terms, each less than 2^32 in size.
func (s *Sum) AddDigit(i int, total, terms int64) {
	s.digits[i] += total
	s.count(terms)
}
