// Package yonder is one-sided communication: a rank reads and writes another
// rank's memory, and the other rank takes no part.
//
// A job is a number of ranks that run one function. [Run] makes them goroutines;
// [Main] also lets "yonder launch" make them processes. Ranks share [Region]s,
// and coordinate with [Signal]s, atomics, [Chan]s, [Lock]s and collectives.
// Element types are any that hold no pointers. A collective call is one that
// every rank of a team makes, in the same order.
//
// # Order
//
// One rank's puts, gets, atomics, signals and sends to one target take effect in
// the order issued. A signal or message therefore vouches for that rank's
// earlier puts to that target, and to no other. [Rank.Flush], [Rank.Barrier] and
// returning from the body complete all of a rank's puts.
//
// Ranks are ordered by barriers, by [Alloc] and the data collectives (from those
// that give to those that receive), by a signal and its wait, by a send and its
// receive, by locks, and by atomics, which are sequentially consistent. Order
// chains through third ranks, and carries local accesses and arrived puts. An
// operation completes while its target computes. In a race build, goroutine ranks
// are checked against these rules; as in Go, atomics never race with each other.
// A [Profile] shows where the time went.
//
// # Failure
//
// Transfers return no error. Misuse panics, naming the rank, the operation and
// the offending value. When a rank returns an error, panics or dies, or the
// context ends, every Yonder call in the job unwinds its goroutine with a panic
// that the job recovers, and the job reports the first cause. A rank that has
// returned keeps serving its memory, and a wait that needs it fails, naming it.
// Mismatched collectives and deadlocks fail the job too. A deadlock is proved,
// never assumed from a time-out, so a rank that polls, or blocks outside Yonder,
// counts as busy: wait on a [Signal] rather than in a loop of [Load].
//
// Free may be deferred. It is the one call that returns after the failure that
// it causes, so that the error of the rank that was leaving is the one reported.
//
// # Other packages
//
// Package grid has distributed arrays, and stencil compiles Go loops over them.
// Package dma has background transfers, offload works on data larger than memory,
// gpu opens devices, and yondertest runs a test under delays.
package yonder
