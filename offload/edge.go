package offload

// An Edge says what the ghost cells beyond an array hold.
type Edge uint8

// The edges.
const (
	Zero  Edge = iota // zeros
	Clamp             // copies of the nearest cell
	Wrap              // the cells at the far side, as on a periodic axis
)

// A stretch is some consecutive places along one axis of a frame, and the
// indices in the array that fill them.
type stretch struct {
	at, count   int
	index, step int
}

// stretches appends the stretches that fill count places, from index low on an
// axis of the given extent. Places that stay zero are in none.
func (e Edge) stretches(all []stretch, low, count, extent int) []stretch {
	for i, high := low, low+count; i < high; {
		next, s := high, stretch{at: i - low, index: i, step: 1}
		outside := i < 0 || i >= extent
		switch {
		case !outside || e == Wrap:
			s.index = (i%extent + extent) % extent
			next = min(high, i+extent-s.index)
		case i < 0:
			s.index, s.step, next = 0, 0, 0
		default:
			s.index, s.step = extent-1, 0
		}
		if s.count, i = next-i, next; !outside || e != Zero {
			all = append(all, s)
		}
	}
	return all
}
