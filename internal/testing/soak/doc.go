// Package soak holds only tests. They run jobs for a long time, kill them,
// interrupt them and fill their disks, and look at what is lost or left.
//
// By default they are brief. Before a release:
//
//	go test ./internal/testing/soak -v -timeout 0 -run Soak -soak 20m
//	go test ./internal/testing/soak -v -timeout 0 -run Kill -kills 200
//	go test ./internal/testing/soak -v -run 'FullDisk|Interrupt' -thorough
package soak
