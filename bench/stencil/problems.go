package main

import "github.com/yonder-hpc/yonder/grid"

// Each problem has the same data as peers/stencil_NAME.c.
var problems = map[string]func(j *job, n int) error{
	"heat": heat, "heat3d": heat3d, "wave": wave, "lbm": lbm, "himeno": himeno,
}

func heat(j *job, n int) error {
	random := func(_ []int, place int) float64 { return float64(noise(1, place)) }
	results, err := j.time("heat/heat.go", "Heat", array(j, random, n, n), array(j, random, n, n), 0.2)
	if err != nil {
		return err
	}
	j.Digest, j.Sum = sumOver(j, results[0].(*grid.Array[float64]), bits64), results[1].(float64)
	return nil
}

func heat3d(j *job, n int) error {
	results, err := j.time("heat3d/heat3d.go", "Heat", array(j, random, n, n, n), array(j, random, n, n, n), float32(0.15))
	if err != nil {
		return err
	}
	u := results[0].(*grid.Array[float32])
	j.Digest = sumOver(j, u, bits32)
	j.Sum = sumOver(j, u, func(v float32, _ int) float64 { return (float64(v) - 0.5) * (float64(v) - 0.5) })
	return nil
}

func wave(j *job, n int) error {
	field := func(seed int, offset, scale float32) *grid.Array[float32] {
		return array(j, func(index []int, place int) float32 {
			if !inside(index, 4, n, n, n) {
				return 0
			}
			return (noise(seed, place) + offset) * scale
		}, n, n, n)
	}
	results, err := j.time("acoustic/wave.go", "Wave", field(1, -0.5, 1), field(2, -0.5, 1), array(j, zero, n, n, n), field(3, 1, 1.0/16))
	if err != nil {
		return err
	}
	j.Digest = sumOver(j, results[0].(*grid.Array[float32]), bits32)
	return nil
}

func lbm(j *job, n int) error {
	weight := [9]float32{4.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 9, 1.0 / 36, 1.0 / 36, 1.0 / 36, 1.0 / 36}
	population := func(index []int, place int) float32 { return weight[index[0]] * (1 + noise(1, place)/8) }
	disc := func(index []int, _ int) bool {
		dy, dx := index[0]-n/2, index[1]-n/4
		return dy*dy+dx*dx < n*n/64
	}
	results, err := j.time("lbm/lbm.go", "Flow", array(j, population, 9, n, n), array(j, population, 9, n, n), array(j, disc, n, n), float32(1.25))
	if err != nil {
		return err
	}
	j.Digest = sumOver(j, results[0].(*grid.Array[float32]), bits32)
	return nil
}

func himeno(j *job, n int) error {
	cells := n * n * 2 * n
	// The peer numbers the coefficients a[0] to a[3], b[0] to c[2], bnd and wrk1 from 0 to 11.
	small := func(field, place int) float32 { return noise(2+field+place/cells, place%cells) / 64 }
	a := array(j, func(index []int, place int) float32 {
		if index[0] == 3 {
			return 0.15625 + small(0, place)/4
		}
		return 1 + small(0, place)
	}, 4, n, n, 2*n)
	b := array(j, func(_ []int, place int) float32 { return small(4, place) }, 3, n, n, 2*n)
	c := array(j, func(_ []int, place int) float32 { return 1 + small(7, place) }, 3, n, n, 2*n)
	bnd := array(j, func(index []int, _ int) float32 {
		if inside(index, 1, n, n, 2*n) {
			return 1
		}
		return 0
	}, n, n, 2*n)
	wrk1 := array(j, func(_ []int, place int) float32 { return small(11, place) }, n, n, 2*n)
	p, wrk2 := array(j, random, n, n, 2*n), array(j, zero, n, n, 2*n)
	results, err := j.time("himeno/himeno.go", "Jacobi", a, b, c, p, bnd, wrk1, wrk2, float32(1e-30))
	if err != nil {
		return err
	}
	j.Digest, j.Sum = sumOver(j, p, bits32), float64(results[0].(float32))
	return nil
}

func random(_ []int, place int) float32 { return noise(1, place) }
func zero([]int, int) float32           { return 0 }

func inside(index []int, rim int, shape ...int) bool {
	for axis, i := range index {
		if i < rim || i >= shape[axis]-rim {
			return false
		}
	}
	return true
}
