package dist

import (
	"testing"

	"github.com/yonder-hpc/yonder/internal/box"
)

// cellsAcrossHosts returns the share of the area between blocks that lies between hosts.
func cellsAcrossHosts(l *Layout, perHost int) float64 {
	var all, crossed int
	for rank := range l.Ranks() {
		block := l.Owned(rank)
		for d := range l.Dims {
			if beyond := block.Lo; block.Hi[d] < l.Len(d) {
				beyond[d] = block.Hi[d]
				area := block.Size() / block.Len(d)
				if all += area; l.Owner(beyond)/perHost != rank/perHost {
					crossed += area
				}
			}
		}
	}
	return float64(crossed) / float64(all)
}

func TestMostFacesLieInsideHosts(t *testing.T) {
	for _, c := range []struct {
		shape          []int
		hosts, perHost int
		most           float64
	}{
		{[]int{512, 512, 512}, 2, 2, 0.5},
		{[]int{8192, 8192}, 16, 16, 0.2},
		{[]int{2048, 2048, 2048}, 16, 64, 0.15},
		{[]int{2048, 2048, 2048}, 7, 48, 0.2},
		{[]int{8192, 8192, 8192}, 1000, 100, 0.25},
	} {
		l := Even(c.shape, DefaultSplit(c.shape, c.hosts*c.perHost))
		rowMajor := cellsAcrossHosts(&l, c.perHost)
		l.group(c.perHost)
		got := cellsAcrossHosts(&l, c.perHost)
		t.Logf("%+v: groups of %v leave %.3f between hosts, and row-major order %.3f", c, l.Group, got, rowMajor)
		if got > min(c.most, rowMajor) {
			t.Errorf("%+v: too much lies between hosts", c)
		}
	}
}

func TestOneHostAndLoneRanksKeepRowMajorOrder(t *testing.T) {
	for _, perHost := range []int{1, 24} {
		l := Even([]int{9, 50, 7}, []int{2, 3, 4})
		if l.group(perHost); l.Group != (box.Point{}) || l.Place(17) != (box.Point{1, 1, 1}) {
			t.Errorf("%d ranks on a host give groups of %v, and rank 17 the place %v", perHost, l.Group, l.Place(17))
		}
	}
}
