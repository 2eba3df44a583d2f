// Package savepoint keeps players' progress safe: profiles, save slots,
// autosaves, saves at quit, sign-outs and sharing, for games and game servers.
//
// Saved state lives in typed parts, declared with [NewPart] and [NewTable].
// Three things hold it: a [Player] has a profile, the [Game] goes into save
// slots, and a [World] is a server's room or map. Update changes state as a
// transaction, and what has changed is saved in the background.
//
// A call that changes something takes its place in line at once and returns an
// [Op], so a game loop never waits for a disk. A question blocks, and takes a
// context. Every call is safe from any goroutine. Updates and Transacts do not
// nest; View, and calls that return an Op, may be made inside one, but not
// waited for there.
package savepoint
