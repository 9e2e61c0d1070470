package view

// Pack fills packed with the bytes that src selects, from the one at the given
// place in index order.
func Pack(packed []byte, src *View, at int) { copyPart(*src, at, packed, true) }

// Unpack is the inverse of Pack.
func Unpack(dst *View, at int, packed []byte) { copyPart(*dst, at, packed, false) }

func copyPart(v View, at int, packed []byte, pack bool) {
	for len(packed) > 0 {
		part, n := v, len(packed)
		if v.Contiguous() {
			part = View{Bytes: v.Bytes, Offset: v.Offset + at, Elem: n}
		} else {
			row := v.Size() / v.Shape[0]
			part.Offset += at / row * v.Strides[0]
			if at%row != 0 || n < row {
				n = min(n, row-at%row)
				copyPart(Strided(v.Bytes, part.Offset, v.Elem, v.Shape[1:v.Dims], v.Strides[1:v.Dims]), at%row, packed[:n], pack)
				at, packed = at+n, packed[n:]
				continue
			}
			part.Shape[0] = n / row
			n -= n % row
		}
		if run := Of(packed[:n]); pack {
			Copy(&run, &part)
		} else {
			Copy(&part, &run)
		}
		at, packed = at+n, packed[n:]
	}
}
