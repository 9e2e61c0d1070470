package cluster

import (
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/yonder-hpc/yonder/internal/box"
)

// A card is what a rank tells all the others as the job starts.
type card struct {
	memory    uint64 // equal for ranks that can open each other's files
	cores     uint64 // equal for ranks that are bound to the same cores
	pid       int32
	mostLocal int32
	name      [40]byte // of its host, for reports
}

func digest(parts ...any) uint64 {
	hash := fnv.New64a()
	fmt.Fprintln(hash, parts...)
	return hash.Sum64()
}

func ownCard(s settings) (card, error) {
	var cores unix.CPUSet
	_ = unix.SchedGetaffinity(0, &cores) // with too many for the set, all count as unbound
	name, nameErr := os.Hostname()
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	pids, _ := os.Readlink("/proc/self/ns/pid") // a kernel may have no namespaces
	users, _ := os.Readlink("/proc/self/ns/user")
	c := card{
		memory: digest(boot, name, pids, users), cores: digest(boot, cores),
		pid: int32(os.Getpid()), mostLocal: int32(min(s.mostLocal, 1<<30)),
	}
	copy(c.name[:], name)
	return c, errors.Join(nameErr, bootErr)
}

// A layout says where a job's ranks are.
type layout struct {
	cards    []card
	hosts    []int32 // for each rank, the lowest that it shares memory with
	slots    []int32 // each rank's place in its host's arena
	local    []int   // the ranks of this host
	nextHost int     // the first rank of the next host, in a ring of them
	crowding int     // how many ranks take turns on each of this rank's cores
}

func newLayout(cards []card, rank int) layout {
	l := layout{cards: cards, hosts: make([]int32, len(cards)), slots: make([]int32, len(cards))}
	latest, rivals := map[uint64]int{}, 0
	for i, c := range cards {
		l.hosts[i] = int32(i)
		if before, ok := latest[c.memory]; ok && l.slots[before]+1 < cards[0].mostLocal {
			l.hosts[i], l.slots[i] = l.hosts[before], l.slots[before]+1
		}
		latest[c.memory] = i
		if c.cores == cards[rank].cores {
			rivals++
		}
	}
	for i, host := range l.hosts {
		if host == l.hosts[rank] {
			l.local = append(l.local, i)
		} else if host > l.hosts[rank] && l.nextHost == 0 {
			l.nextHost = i
		}
	}
	l.crowding = box.CeilDiv(rivals, runtime.NumCPU())
	return l
}

func (l *layout) name(rank int) string {
	return fmt.Sprintf("rank %d on host %s", rank, unix.ByteSliceToString(l.cards[rank].name[:]))
}
