package staging

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

var errOutOfReach = errors.New("the file is out of this process's reach")

func createUnnamed(dir string, mode fs.FileMode) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, mode)
	if err != nil {
		return nil, err
	}
	// Without this process's own /proc, the file could never be linked.
	own, ownErr := file.Stat()
	seen, seenErr := os.Stat(procPath(file))
	if ownErr != nil || seenErr != nil || !os.SameFile(own, seen) {
		file.Close()
		return nil, errOutOfReach
	}
	return file, nil
}

func procPath(file *os.File) string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd()) }

var host = sync.OnceValue(func() string {
	name, _ := os.Hostname() // either is enough to tell hosts apart
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return fmt.Sprintf("%q %q", name, boot)
})

// describe returns a path after the identity of the file that it leads to, since
// on another host, or in another container, it leads to some other file.
func describe(path string) string {
	var file unix.Stat_t
	if unix.Stat(path, &file) != nil {
		return ""
	}
	return fmt.Sprintf("%s %d %d\n%s", host(), file.Dev, file.Ino, path)
}

func addressOfUnnamed(file *os.File) string { return describe(procPath(file)) }

func openUnnamed(address string) (*os.File, error) {
	_, path, _ := strings.Cut(address, "\n")
	if describe(path) != address {
		return nil, errOutOfReach
	}
	return os.OpenFile(path, os.O_WRONLY, 0)
}

func link(file *os.File, name string) error {
	return unix.Linkat(unix.AT_FDCWD, procPath(file), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}
