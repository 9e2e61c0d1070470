// Package offload works on data that is far away, or larger than memory, in
// bounded space and with the transfers hidden.
//
// A [Worker] is a goroutine of a rank with a small local store, a DMA queue, two
// mailboxes, two signal registers and timers. A [Pipeline] owns the buffering loop
// over chunks or tiles, so that a program says only what to do with one of them.
// A [Cache] serves accesses that follow no such pattern. [OpenArray] and
// [WriteArray] make NumPy files their arrays.
//
// An error or a panic in a worker fails the job, as one in Rank.Go does. Every
// wait here unwinds when the job fails, and appears in deadlock reports.
package offload
