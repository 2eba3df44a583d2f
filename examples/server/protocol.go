package main

// A client sends one request a line, as JSON, and gets a reply to each:
//
//	{"Do":"join","Name":"ann"}
//	{"Do":"enter","Name":"cave"}
//	{"Do":"store"}
type request struct {
	Do   verb
	Name string `json:",omitempty"`
	X    int    `json:",omitempty"`
}

type verb string

const (
	doJoin     verb = "join"     // as the account Name; always the first request
	doEnter    verb = "enter"    // the room Name
	doWalk     verb = "walk"     // to X
	doStore    verb = "store"    // an item in the room's chest
	doTake     verb = "take"     // an item from it
	doBuy      verb = "buy"      // an item from the player Name; durable when answered
	doCompete  verb = "compete"  // in the room's match
	doDeposit  verb = "deposit"  // gold in the guild bank; durable when answered
	doWithdraw verb = "withdraw" // gold from it; likewise
	doName     verb = "name"     // take the display name Name, unless somebody has it
	doLeaders  verb = "leaders"  // show the leaderboard
	doSave     verb = "save"     // durable when answered
)

type reply struct {
	Error string `json:",omitempty"`
	// Retry says that the error is the server's, and another may do better.
	Retry   bool `json:",omitempty"`
	Hero    hero
	Others  []string // in the room
	Leaders []place  `json:",omitempty"`
}

// longestRequest bounds a line from a client.
const longestRequest = 8 << 10
