package device

import (
	"errors"
	"fmt"
	"slices"

	"github.com/yonder-hpc/yonder/internal/device/driver"
	"github.com/yonder-hpc/yonder/internal/view"
)

// A Kernel is a built function.
type Kernel struct {
	driver.Kernel
	byTable bool // its words are too many to pass by value
}

// AnyWords is for a kernel whose launches pass different numbers of words.
const AnyWords = 1 << 30

const types = `
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef float f32;
#ifdef HAS_F64
typedef double f64;
#endif
`

const (
	wordsByValue = "typedef struct { i64 at[%d]; } Words;\n#define WORDS const Words words\n#define W(i) words.at[i]\n"
	wordsByTable = "typedef struct { i64 at; } Words;\n#define WORDS GLOBAL const i64 *RESTRICT table, const Words words\n#define W(i) table[words.at + (i)]\n"
)

// Build returns the kernel for a source, which a process compiles once.
//
// The source is C with the names that a driver's dialect defines. It has a
// function "KERNEL run", whose parameters are a pointer for each memory and then
// WORDS. In it W(i) is a launch's i-th word, of which there is at least one.
func (d *Device) Build(source string, memories, words int) (*Kernel, error) {
	k := &Kernel{byTable: 8*(memories+words) > d.ParamBytes}
	passing := fmt.Sprintf(wordsByValue, words)
	if k.byTable {
		passing = wordsByTable
	}
	if most := d.ParamBytes/8 - 2; memories > most {
		return nil, d.failure(fmt.Errorf("a nest uses %d arrays, and the limit is %d", memories, most))
	}
	source = d.context.Dialect() + types + passing + source
	err := d.use(func() (err error) {
		loading.Lock()
		defer loading.Unlock()
		var known bool
		if k.Kernel, known = d.context.kernels[source]; known {
			return nil
		}
		if k.Kernel, err = d.context.Build(source); err != nil {
			return fmt.Errorf("a kernel failed to build: %w", err)
		}
		d.context.kernels[source] = k.Kernel
		return nil
	})
	if err != nil {
		return nil, err
	}
	return k, nil
}

// MaxGroups is the most groups along each axis of a launch.
var MaxGroups = [3]int{1 << 22, 1<<16 - 1, 1<<16 - 1}

// mostLaunchesAhead bounds the work that a stream still has when its job fails.
const mostLaunchesAhead = 128

// Launch runs a kernel on groups of k.Threads threads. A nil memory is a null pointer.
func (s *Stream) Launch(k *Kernel, groups [3]int, memories []*Memory, words []int64) error {
	s.launching.Lock()
	defer s.launching.Unlock()
	if k.byTable {
		at, err := s.table(words)
		if err != nil {
			return err
		}
		memories, words = append(slices.Clip(memories), s.tables.memory), []int64{int64(at / 8)}
	}
	handles := make([]driver.Memory, len(memories))
	for i, m := range memories {
		if m != nil {
			handles[i] = m.handle
		}
	}
	return s.do(func() error {
		s.device.counts.launches.Add(1)
		if s.launches++; s.launches > mostLaunchesAhead {
			if err := s.sync(); err != nil {
				return err
			}
		}
		return s.stream.Launch(k.Kernel, groups, handles, words)
	}, memories...)
}

// tables keeps the words of a stream's launches on the device, so that a launch
// that is repeated sends nothing.
type tables struct {
	memory *Memory
	places map[string]int
	used   int
}

const tableBytes = 1 << 20

func (s *Stream) table(words []int64) (at int, err error) {
	t, bytes := &s.tables, view.AsBytes(words)
	if at, ok := t.places[string(bytes)]; ok {
		return at, nil
	}
	if t.memory == nil || t.used+len(bytes) > t.memory.Size {
		if err := t.memory.Free(); err != nil {
			return 0, err
		}
		*t = tables{places: map[string]int{}}
		if t.memory, err = s.device.Alloc(max(tableBytes, 4*len(bytes))); err != nil {
			return 0, err
		}
	}
	at = t.used
	if err := s.Upload(t.memory, at, slices.Clone(bytes)); err != nil {
		return 0, err
	}
	t.places[string(bytes)], t.used = at, at+len(bytes)
	return at, nil
}

// CheckFloats returns an error unless the device's arithmetic has Go's bits in
// the ways that are needed: on float64, on float32, and in dividing float32.
func (d *Device) CheckFloats(double, single, divide bool) error {
	switch {
	case double && !d.Float64:
		return d.failure(errors.New("the device has no float64"))
	case single && !d.Float32:
		return d.failure(errors.New("the device's float32 cannot have the CPU's bits: it does not promise subnormals and rounding to nearest"))
	case divide && !d.Divide32:
		return d.failure(errors.New("the device's float32 cannot have the CPU's bits: it does not promise correctly rounded division and square root"))
	}
	return nil
}
