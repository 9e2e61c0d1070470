// Package examples holds the source of the example kernels, for the benchmarks to compile.
package examples

import "embed"

// Kernels has each kernel's file under its path, such as "heat/heat.go".
//
//go:embed acoustic/shot.go acoustic/wave.go cg/cg.go edges/edges.go fdtd/fdtd.go
//go:embed grayscott/grayscott.go heat/heat.go heat3d/heat3d.go himeno/himeno.go
//go:embed lbm/lbm.go life/life.go multigrid/multigrid.go
var Kernels embed.FS
