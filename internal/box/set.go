package box

// A Set is a union of disjoint boxes, none empty.
type Set []Box

// Minus returns the points of s that are in none of the boxes.
func (s Set) Minus(boxes ...Box) Set {
	for _, c := range boxes {
		if !s.Overlaps(c) {
			continue
		}
		var rest Set
		for _, b := range s {
			rest = b.Subtract(rest, c)
		}
		s = rest
	}
	return s
}

// Overlaps reports whether some point of c is in s.
func (s Set) Overlaps(c Box) bool {
	for _, b := range s {
		if b.Overlaps(c) {
			return true
		}
	}
	return false
}

// With returns the union of s and the boxes, joining those that together make
// one box. It may overwrite s.
func (s Set) With(boxes ...Box) Set {
	for _, c := range boxes {
		if c.Empty() {
			continue
		}
		for _, fresh := range (Set{c}).Minus(s...) {
			s = s.join(fresh)
		}
	}
	return s
}

func (s Set) join(fresh Box) Set {
	for i, b := range s {
		if hull := b.Hull(fresh); hull.Size() == b.Size()+fresh.Size() {
			return append(s[:i], s[i+1:]...).join(hull)
		}
	}
	return append(s, fresh)
}
