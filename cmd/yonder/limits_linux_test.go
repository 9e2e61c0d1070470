package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder"
	"github.com/yonder-hpc/yonder/dma"
	"github.com/yonder-hpc/yonder/internal/testing/boundtest"
)

const lengths = `package k
func One() int { return 1 }
func Line(a []uint8) int { return len(a) }
func Plane(a [][]uint8) int { return len(a) }
func Four(a [][][][]uint8) int { return len(a) }
func Five(a [][][][][]uint8) int { return len(a) }
`

// npyFile returns a file of one byte's cells, whose header is padded to a length.
func npyFile(shape string, length int) string {
	header := fmt.Sprintf("{'descr': '|u1', 'fortran_order': False, 'shape': (%s)}", shape)
	return string(binary.LittleEndian.AppendUint32([]byte("\x93NUMPY\x02\x00"), uint32(length))) + header + strings.Repeat(" ", length-len(header)) + "\x07"
}

// expectRefusal wants an error that says some words, or none if there are no words.
func expectRefusal(t *testing.T, what string, err error, words string) {
	t.Helper()
	if (err != nil) != (words != "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("%s: got %.300v, want %q", what, err, words)
	}
}

func TestCommandsWorkWithinEachLimitAndAreRefusedPastIt(t *testing.T) {
	boundtest.Capped(t, func(t *testing.T) {
		t.Chdir(t.TempDir())
		for name, content := range map[string]string{
			"k.go": lengths, "long.go": lengths + strings.Repeat(" ", 1<<20-len(lengths)), "longer.go": lengths + strings.Repeat(" ", 1<<20+1-len(lengths)),
			"long.npy": npyFile("1,", 1<<20), "longer.npy": npyFile("1,", 1<<20+1),
			"four.npy": npyFile("1,1,1,1", 99), "five.npy": npyFile("1,1,1,1,1", 99),
			"claims.npy": npyFile("17592186044416,", 99), "past.npy": npyFile("17592186044417,", 99),
			"empty.npy": npyFile("524288,524288,64,0", 99),
		} {
			if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		for _, c := range [][2]string{
			{"run long.go One", ""},
			{"run longer.go One", "limit of 1048576 bytes"},
			{"run /dev/zero One", "limit of 1048576 bytes"},
			{"run k.go Line a=long.npy", ""},
			{"run k.go Line a=longer.npy", "limit of 1048576"},
			{"run k.go Four a=four.npy", ""},
			{"run k.go Four a=five.npy", "1 to 4"},
			{"run k.go Five a=1x1x1x1x1", "1 to 4"},
			{"run k.go Line a=claims.npy", "truncated"},
			{"run k.go Line a=past.npy", "limit of 2^44 cells"},
			{"run k.go Four a=empty.npy -n 3 -o a=out.npy", ""},
			{"run k.go Plane a=17592186044416x0", ""},
			{"run k.go Plane a=4194304x4194304", "out of memory"},
			{"run k.go Plane a=4194304x4194305", "limit of 2^44 cells"},
			{"run k.go Line a=99999999999999999999", "limit of 2^44 cells"},
			{"run k.go One -n 512", ""}, // 1024 would reserve more than the cap
			{"run k.go One -n 1025", "1 to 1024"},
			{"run k.go Plane a=9x9 --split 8x8", ""},
			{"run k.go Plane a=9x9 --split 64x65", "1 to 1024"},
			{"run k.go Plane a=9x9 --split 4294967296x4294967296", "1 to 1024"},
			{"run k.go One --threads 1024", ""},
			{"run k.go One --threads 1025", "1 to 1024"},
			{"launch -n 1025 true", "1 to 1024"},
		} {
			t.Run(c[0], func(t *testing.T) {
				var stdout, stderr bytes.Buffer
				var err error
				if execute(t.Context(), strings.Fields(c[0]), &stdout, &stderr) != 0 {
					err = errors.New(stderr.String())
				}
				expectRefusal(t, c[0], err, c[1])
			})
		}

		for ranks, words := range map[string]string{"64": "", "1025": "1 to 1024", "9223372036854775807": "1 to 1024"} {
			t.Setenv("YONDER_RANKS", ranks)
			expectRefusal(t, "YONDER_RANKS="+ranks, yonder.Join(t.Context(), func(*yonder.Rank) error { return nil }), words)
		}
		for capacity, words := range map[int]string{1 << 30: "", 1<<30 + 1: "1 to 1073741824"} {
			expectRefusal(t, fmt.Sprint("a channel of ", capacity), yonder.Run(t.Context(), 2, func(r *yonder.Rank) error {
				yonder.NewChan[int](r, capacity)
				return nil
			}), words)
		}
		for axes, words := range map[int]string{8: "", 9: "the limit is 8"} {
			expectRefusal(t, fmt.Sprint(axes, " axes"), dma.Slice([]int{0}).Strided(0, make([]dma.Axis, axes)...).Err(), words)
		}
	})
}
