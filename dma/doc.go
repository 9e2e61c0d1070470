// Package dma moves data in the background between slices, regions on any rank,
// files and GPUs.
//
// A [Buffer] names typed memory and, optionally, a strided selection of it. A
// [Descriptor] is a checked transfer between buffers, built once and started
// any number of times; [Copy] starts a transfer that is not worth keeping. A
// [Queue] runs them.
//
// # Order
//
// Every command carries a [Tag]. Commands are unordered, even within a tag,
// unless [Queue.StartFenced], [Queue.Barrier] or [Queue.BarrierAll] orders them.
// A small command may run at once in the caller, but a program may not rely on
// it: [Options.Shuffle] shows whether one does.
//
// A command's source may be overwritten once [Queue.WaitReusable] has returned,
// and its destination may be used once [Queue.Wait] has. After Wait the data has
// arrived, wherever it went, so a later signal, message or barrier vouches for
// it. Rank.Flush and Rank.Barrier do not themselves wait for any queue. A rank
// has not returned until its queues are idle.
//
// # Failure
//
// A descriptor that cannot run is refused with an error when it is built. Misuse
// of a queue panics, as the rest of Yonder does. An I/O error goes to the next
// wait on the command's tag; the rest of that command, and the commands ordered
// after it until then, are dropped, so no flag or signal vouches for data that
// did not arrive. An error that no wait collects fails the job.
package dma
