package cluster

import "fmt"

// counters are what a rank has sent to other hosts.
type counters struct {
	operations, messages, bytes int
	buffers, mostBuffers        int
}

func (c *counters) count(message []byte) {
	c.messages++
	c.bytes += len(message)
}

func (c *counters) describe(peers int) string {
	return fmt.Sprintf("%d peers, %d operations, %d messages, %d bytes, %d bytes of buffers",
		peers, c.operations, c.messages, c.bytes, c.mostBuffers*frameBytes)
}
