package launch

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	longestLine = 16 << 20 // longer ones are broken
	// drainTime ends the wait for a pipe that an escaped process keeps open.
	drainTime = 100 * time.Millisecond
)

// output passes on what ranks print, a whole line at a time.
type output struct {
	mu       sync.Mutex // one for both streams, which may be one file
	pipes    []*os.File
	copiers  sync.WaitGroup
	draining atomic.Bool
}

// pipe returns a file whose lines go to dst. The caller closes it.
func (o *output) pipe(dst io.Writer, prefix string) (*os.File, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o.pipes = append(o.pipes, reader)
	o.copiers.Go(func() {
		defer reader.Close()
		o.copyLines(dst, reader, prefix)
	})
	return writer, nil
}

func (o *output) copyLines(dst io.Writer, src *os.File, prefix string) {
	lines, line := bufio.NewReader(src), []byte(prefix)
	for {
		if o.draining.Load() {
			_ = src.SetReadDeadline(time.Now().Add(drainTime)) // pipes have deadlines
		}
		piece, err := lines.ReadSlice('\n')
		line = append(line, piece...)
		more := errors.Is(err, bufio.ErrBufferFull)
		if more && len(line) < longestLine {
			continue
		}
		if len(line) > len(prefix) {
			if err != nil {
				line = append(line, '\n')
			}
			o.mu.Lock()
			_, writeErr := dst.Write(line)
			o.mu.Unlock()
			if writeErr != nil {
				return // the rank's next write fails in turn
			}
		}
		if line = line[:len(prefix)]; err != nil && !more {
			return
		}
	}
}

func (o *output) finish() {
	o.draining.Store(true)
	for _, pipe := range o.pipes {
		_ = pipe.SetReadDeadline(time.Now().Add(drainTime)) // fails only if it is closed
	}
	o.copiers.Wait()
}
