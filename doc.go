// Package savepoint keeps players' progress safe, in couch games and on game
// servers. It has profiles, save slots, autosaves, saves at quit and trades.
//
// Declare what is saved with [NewPart] and [NewTable], list those parts in a
// [Config], and call [Open]. Then [Runtime.Join] each player: a [LocalUser] on the
// player's own machine, or an [Account] on a server.
//
// Four things hold state. A [Player] has a profile, the [Game] goes into save
// slots, a [World] is a server's room or map, and the [Settings] are for volume and
// the like. Each has an Update, which changes its state as a transaction. What has
// changed is saved in the background, and by [Runtime.Close].
//
// Most calls that load or save return an [Op] at once, so a game loop never waits
// for a disk. Calls that take a context block; [Ask] runs one for a game loop.
//
// Every call is safe from any goroutine. Do not start an Update or a Transact inside
// another. Inside one you may call View, and start an Op, but not wait for it.
package savepoint
