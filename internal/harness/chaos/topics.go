package chaos

import (
	"fmt"
	"slices"
)

// topic is the things that an author can do about one feature.
type topic []func(*author)

// holder returns a player or world, mostly one that is there.
func (a *author) holder() string {
	if len(a.present) == 0 || a.oneIn(15) {
		return pick(a, a.known...)
	}
	return pick(a, a.present...)
}

func (a *author) player() string {
	if name := a.holder(); name != "arena" && name != "match" {
		return name
	}
	return a.known[0]
}

func (a *author) local() (name string, place int) {
	place = a.IntN(len(a.locals))
	return a.locals[place], place
}

func (a *author) slot() string { return pick(a, slotNames...) }

func (a *author) amount() int { return 1 + a.IntN(999) }

// play changes a holder's state or, where the game has them, its objects.
func (a *author) play(holder string) {
	amount, item := a.amount(), pick(a, "gold", "gold", "xp")
	switch a.IntN(12) {
	case 0:
		amount, item = 1+a.few(20), "quests"
	case 1: // sizes for the journal, for a file of its own, and for a body beside the journal
		amount, item = pick(a, 700, 700, 700, 700, 5_000, 5_000, 5_000, 34_000, 34_000, -700, -700, 270_000), "cargo"
	case 2, 3:
		amount, item = 1+a.IntN(9), "chests"
	}
	if a.hooked && holder != "settings" {
		a.do("carry %d %s for %s", amount, item, holder)
	} else {
		a.do("play %s %d %s", holder, amount, item)
	}
}

// loot moves gold to a player in an Update, which hooks would overwrite.
func (a *author) loot(player, from string) {
	switch {
	case !a.hooked:
		a.do("loot %s %d gold from %s", player, a.amount(), from)
	case from != "game":
		a.do("trade %s %d gold to %s", from, a.amount(), player)
	}
}

func (a *author) depart(name string) {
	a.present = slices.DeleteFunc(a.present, func(other string) bool { return other == name })
}

var playing = topic{
	func(a *author) { a.play(a.holder()) },
	func(a *author) { a.play(a.holder()) },
	func(a *author) { a.do("save %s", a.holder()) },
	func(a *author) {
		holder := pick(a, a.holder(), a.holder(), a.holder(), a.holder(), "settings")
		a.play(holder)
		a.do("save %s", holder)
	},
}

var comings = topic{
	func(a *author) {
		name := a.player()
		if a.oneIn(2) {
			a.play(name)
		}
		a.do("leave %s%s", name, a.sometimes(4, " unsaved"))
		if a.depart(name); a.oneIn(2) {
			a.join(name, a.do)
		}
	},
	func(a *author) { a.join(pick(a, slices.Concat(a.locals, a.accounts)...), a.do) },
	func(a *author) {
		if a.accounts != nil { // a takeover
			name := pick(a, a.accounts...)
			a.depart(name)
			a.join(name+"2", a.do)
		}
	},
	func(a *author) { a.do("reload %s", a.holder()) },
}

var guests = topic{
	func(a *author) {
		if slices.Contains(a.present, "gus") {
			a.do("leave gus")
			a.depart("gus")
		} else {
			a.join("gus", a.do)
		}
	},
	playing[0],
}

var trading = topic{
	func(a *author) {
		if from, to := a.holder(), a.holder(); from != to {
			a.do("trade %s %d gold to %s", from, a.amount(), to)
		}
	},
}

var worlds = topic{
	func(a *author) {
		if !slices.Contains(a.present, "arena") {
			a.join("arena", a.try)
		}
		player := a.player()
		a.do("move %s to arena", player)
		a.loot(player, "arena")
		if a.oneIn(3) {
			a.do("%s", pick(a, "move "+player, "save arena", "save "+player))
		}
	},
	func(a *author) {
		if slices.Contains(a.present, "arena") && a.oneIn(2) {
			a.do("close world arena")
			a.depart("arena")
		} else if a.oneIn(3) {
			a.do("open world match ephemeral")
			a.arrive("match")
		}
	},
}

// Only letters carry hats, each a power of four of its own, so that any lost or
// doubled letter shows.
var mailing = topic{
	func(a *author) {
		const most = 8
		if a.letters == most {
			return
		}
		to, from := pick(a, a.accounts...), a.holder()
		letter := fmt.Sprintf("mail %d hats to %s", 1<<(2*a.letters), to)
		a.letters++
		if a.oneIn(3) {
			letter += fmt.Sprint(" once gift-", a.letters)
			a.keyed = letter
		} else if from != to && from != to+"2" && !a.hooked && !a.oneIn(3) {
			letter += " from " + from
		}
		a.do("%s", letter)
	},
	func(a *author) {
		if a.keyed != "" {
			a.do("%s", a.keyed)
		}
	},
}

var rewinding = topic{
	func(a *author) { a.do("reset %s", a.holder()) },
	func(a *author) {
		a.do("%s %s version %d", pick(a, "restore", "restore", "pin"), a.holder(), 1+a.few(2))
	},
	func(a *author) {
		if a.accounts != nil {
			name := pick(a, a.accounts...)
			a.do("leave %s", name)
			a.do("erase %s", name)
			a.join(name, a.do)
		} else if a.hasGame {
			a.do("%s slot %s version %d", pick(a, "restore", "restore", "pin"), a.slot(), 1+a.few(2))
		}
	},
}

var timing = topic{
	func(a *author) {
		a.advance(pick(a, "1ms", "5ms", "300ms", "1100ms", "2s", "11s", "61s", "90s"))
	},
	func(a *author) {
		a.do("report %s", pick(a, "background", "background", "foreground", "focus-lost", "quit", "session-end"))
	},
	func(a *author) { a.try("%s", pick(a, "wait", "flush")) },
}

var signing = topic{
	func(a *author) {
		name, place := a.local()
		if a.oneIn(2) {
			a.play(name)
			a.say("async %s", pick(a, "save "+name, "leave "+name, "save slot "+a.slot()))
		}
		if a.oneIn(2) {
			a.do("sign out %d%s", place, a.sometimes(3, " warned"))
		}
		if !a.oneIn(4) {
			a.do("sign in %d %s", place, pick(a, persons[place], persons[place], pick(a, persons...)))
			if a.oneIn(2) {
				a.join(name, a.do)
			}
		}
	},
	playing[0],
}

var naming = topic{
	func(a *author) {
		_, place := a.local()
		a.do("create profile %s at %d", pick(a, profileNames[:2]...), place)
	},
	func(a *author) {
		name, _ := a.local()
		a.play(name)
		a.do("switch %s to %s%s", name, pick(a, profileNames...), a.sometimes(5, " unsaved"))
	},
	func(a *author) {
		name, place := a.local()
		switch profile := pick(a, profileNames...); a.IntN(3) {
		case 0:
			a.do("rename profile %s to %s at %d", profile, pick(a, profileNames...), place)
		case 1:
			a.do("delete profile %s at %d", profile, place)
		default:
			a.do("leave %s", name)
			a.do("join %s place %d using %s", name, place, profile)
		}
	},
}

// inGame has a game begun before it does something.
func inGame(then func(*author)) func(*author) {
	return func(a *author) {
		if !a.hasGame {
			if a.hasGame = true; a.oneIn(2) {
				a.do("new game meadow")
			} else {
				a.try("new game meadow")
				a.try("%s", pick(a, "continue", "load slot "+a.slot()))
			}
		}
		then(a)
	}
}

func saveSlot(a *author) {
	a.play("game")
	a.do("save slot %s", a.slot())
}

var saving = topic{
	inGame(saveSlot), inGame(saveSlot), inGame(saveSlot),
	inGame(func(a *author) { a.play("game") }),
	inGame(func(a *author) {
		a.do("%s", pick(a, "load slot "+a.slot(), "load slot "+a.slot(), "continue", "new game caves"))
	}),
	inGame(func(a *author) { a.do("%s", pick(a, "checkpoint", "travel "+pick(a, levels...))) }),
}

var managing = topic{
	inGame(func(a *author) { a.do("delete slot %s", a.slot()) }),
	inGame(func(a *author) { a.do("rename slot %s to %s", a.slot(), a.slot()) }),
	inGame(func(a *author) { a.do("rename slot %s to %s", a.slot(), a.slot()) }),
}

// crowding aims several requests at one slot, behind one that waits or has failed.
var crowding = topic{
	inGame(func(a *author) {
		slot := a.slot()
		if a.oneIn(2) {
			a.try("save slot %s", slot)
			a.say("fail disk after %d calls %d times%s", a.few(12), 1+a.few(3), a.sometimes(3, " late"))
			a.play("game")
			a.try("save slot %s", slot)
		}
		for range 1 + a.IntN(4) {
			a.play("game")
			a.say("async %s", pick(a, "save slot "+slot, "save slot "+slot, "checkpoint", "delete slot "+slot, "rename slot "+slot+" to "+a.slot()))
		}
		if a.oneIn(2) {
			a.advance("2s")
			a.try("load slot %s", slot)
		}
	}),
}

var running = topic{
	inGame(func(a *author) {
		a.do("start run %s meadow", a.slot())
		saveSlot(a)
	}),
	inGame(func(a *author) {
		name, _ := a.local()
		a.do("end run%s", pick(a, "", fmt.Sprintf(" giving %s %d gold", name, a.amount())))
	}),
	inGame(func(a *author) {
		name, _ := a.local()
		a.loot(name, "game")
	}),
}

var sharing = topic{
	inGame(func(a *author) { a.do("export slot %s %s", a.slot(), pick(a, "as gift", "as gift", "to file present")) }),
	inGame(func(a *author) {
		slot := a.slot()
		if a.oneIn(2) {
			a.do("delete slot %s", slot)
		}
		a.do("import %s as slot %s", pick(a, "gift", "gift", "file present"), slot)
	}),
}

var pacing = topic{
	inGame(func(a *author) { a.do("open level %s", pick(a, levels...)) }),
	inGame(func(a *author) {
		a.try("%s", pick(a, "turn play on", "turn play off", "turn autosave on", "turn autosave off", "block saves", "unblock saves", "unblock saves"))
	}),
}

// saveAutomatically has a changed game saved into one of the runtime's own slots.
func (a *author) saveAutomatically(how string) {
	a.play("game")
	a.advance("5ms") // the model knows a save by its time
	a.do("%s", how)
}

// rethinking goes back to an older save, or deletes the one that holds the game.
var rethinking = topic{
	inGame(func(a *author) {
		slot, how := a.slot(), pick(a, "checkpoint", "report background")
		a.do("save slot %s", slot)
		a.saveAutomatically(how)
		a.do("load slot %s", slot)
		for range a.IntN(5) {
			a.saveAutomatically(how)
		}
	}),
	inGame(func(a *author) {
		slot := a.slot()
		a.play("game")
		a.do("save slot %s", slot)
		if a.oneIn(3) {
			a.do("load slot %s", slot)
		}
		if !a.oneIn(3) {
			a.do("delete slot %s", slot)
		}
		if a.oneIn(2) {
			a.advance("90s")
		} else {
			a.do("%s", pick(a, "report background", "report quit"))
		}
		a.do("continue")
	}),
}

// failingLoads fails a load, often while a failed save waits to be tried again.
var failingLoads = topic{
	inGame(func(a *author) {
		slot, other := a.slot(), a.slot()
		a.try("save slot %s", other)
		a.play("game")
		if a.oneIn(2) {
			a.say("fail disk")
		}
		a.try("save slot %s", slot)
		a.mend()
		if a.hooked && !a.oneIn(4) {
			a.say("try fail hook after-load")
		} else {
			a.say("fail disk after %d calls %d times", a.few(4), 1+a.few(2))
		}
		a.do("%s", pick(a, "load slot "+other, "load slot "+other, "continue"))
		if a.oneIn(2) {
			a.mend()
			a.advance("90s")
			a.try("load slot %s", slot)
		}
	}),
}

var failingHooks = topic{
	func(a *author) {
		a.try("fail hook %s after %d calls %d times", pick(a, "before-save", "after-load"), a.few(4), pick(a, 1, 1, 2, 5))
	},
	playing[0], playing[2],
}

// takingTurns changes the first player's profile while a game is in play.
var takingTurns = topic{
	inGame(func(a *author) {
		first, slot := a.locals[0], a.slot()
		if a.oneIn(2) {
			saveSlot(a)
		}
		a.play("game")
		switch profile := pick(a, profileNames[:3]...); {
		case a.byName && !a.oneIn(3):
			if !slices.Contains(a.lines, "try create profile "+profile) && profile != profileNames[2] {
				a.try("create profile %s", profile)
			}
			a.do("switch %s to %s", first, profile)
		default:
			a.do("leave %s", first)
			if a.byProvider && a.oneIn(2) {
				a.try("sign in 0 %s", pick(a, persons...))
			}
			a.join(first, a.do)
		}
		if a.oneIn(3) {
			a.play("game")
			a.do("%s", pick(a, "save slot "+slot, "report background", "open level title", "checkpoint"))
		}
		a.do("%s", pick(a, "continue", "load slot "+slot, "new game caves"))
	}),
}

// hoarding makes more versions of one record than history may hold.
var hoarding = topic{
	func(a *author) {
		holder := a.holder()
		for range mostOthers + 2 {
			a.play(holder)
			a.try("save %s", holder)
			a.try("reset %s", holder)
		}
		a.try("flush")
	},
	func(a *author) {
		for range mostOthers + 5 {
			a.try("new game meadow")
			a.try("report quit")
		}
		a.try("flush")
	},
	func(a *author) {
		holder := a.holder()
		for range mostTimed + 4 {
			a.play(holder)
			a.try("save %s", holder)
			a.say("advance 2s")
		}
		a.try("flush")
	},
}

// faults each start some trouble, or end all that the disk has.
var faults = []func(*author){
	func(a *author) {
		a.say("fail disk after %d calls %d times%s", a.few(30), pick(a, 1, 1, 1, 2, 5, 40), a.sometimes(3, " late"))
	},
	func(a *author) {
		if a.oneIn(2) {
			a.say("%s", pick(a, "fail disk", "fill disk", fmt.Sprintf("fill disk to %d free", a.few(50_000))))
		} else {
			a.mend()
		}
	},
	func(a *author) {
		if a.stalled {
			a.mend()
		} else {
			a.stalled = true
			a.say("stall disk after %d calls", a.few(20))
		}
	},
	func(a *author) {
		a.say("slow disk %dus", 100+a.IntN(2000))
		a.say("advance %dms", a.few(30))
	},
	func(a *author) {
		a.say("crash actor %s after %d messages %d times", pick(a, "any", "any", "any", "user", "profile", "slot-writer", "coordinator", "lifecycle-watcher", "shard", "game"), a.few(6), pick(a, 1, 1, 2, 4, 9, fatalCrashes+1))
	},
	func(a *author) {
		if !a.console || a.oneIn(2) {
			a.mend()
		} else if a.oneIn(2) {
			a.say("delay storage of %s by %s", pick(a, persons...), pick(a, "50ms", "2s"))
		} else if a.oneIn(2) {
			a.say("limit storage of %s to %d bytes", pick(a, persons...), pick(a, 0, 500, 2000))
		}
	},
}
