// Command savepoint looks into, repairs and copies a game's saves, in a folder
// or in PostgreSQL. It needs none of the game's code. docs/tool.md is its manual.
package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/console"
	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

const description = `Look into, repair and copy a game's saves, without the game.

STORE is a folder of saves, or a URL like postgres://user@host/database (the password can be in PGPASSWORD). RECORD is as "ls" shows it, such as "slot:Day 12", account:steam:42, profile:player0 or world:hub; the kind can be left out where the name is enough. VERSION is as "history" shows it.

If a save is gone, try ls, then verify, then history.

Exit codes: 0 done, 1 the storage failed, 2 wrong usage or input, 3 not found, 4 damage, 5 in use, 6 refused, 7 not confirmed, 130 interrupted.`

type commandLine struct {
	Flags flags `embed:""`

	Ls        lsCommand        `cmd:"" group:"read" help:"List slots, profiles and worlds."`
	Show      showCommand      `cmd:"" group:"read" help:"Show a record, or an exported file, as JSON."`
	History   historyCommand   `cmd:"" group:"read" help:"List the versions of a record."`
	Diff      diffCommand      `cmd:"" group:"read" help:"Show what changed between two versions."`
	Verify    verifyCommand    `cmd:"" group:"read" help:"Check every copy and the journal, and say what would load."`
	Conflicts conflictsCommand `cmd:"" group:"read" help:"List the sides that cloud sync or a backup has left."`
	Indexes   indexesCommand   `cmd:"" group:"read" help:"List the indexes, and the kinds of unique value."`
	Top       topCommand       `cmd:"" group:"read" help:"Show the top of an index, or an account's place in it."`
	Find      findCommand      `cmd:"" group:"read" help:"Find accounts by an index, or by a unique value."`
	Dump      dumpCommand      `cmd:"" group:"read" help:"Print every record, or all that is held for one, as JSON Lines."`
	Export    exportCommand    `cmd:"" group:"read" help:"Write a record to a file."`
	Copy      copyCommand      `cmd:"" group:"read" help:"Copy a whole store into an empty one."`
	Backup    backupCommand    `cmd:"" group:"read" help:"Add a backup of a store to a folder or an S3 bucket."`
	Backups   backupsCommand   `cmd:"" group:"read" help:"List the backups in a folder or bucket, and check them."`

	Restore   restoreCommand   `cmd:"" group:"change" help:"Put a version from history or a backup back, keeping the present one in history."`
	Recover   recoverCommand   `cmd:"" group:"change" help:"Rebuild a whole store from a backup, in an empty folder or database."`
	Edit      editCommand      `cmd:"" group:"change" help:"Replace one value, also of a player who is online in a fleet, and log that."`
	Admin     adminCommand     `cmd:"" group:"change" help:"Serve the admin pages on loopback, and print their address."`
	Resolve   resolveCommand   `cmd:"" group:"change" help:"Keep one side of a conflict, and put the others into history."`
	Import    importCommand    `cmd:"" group:"change" help:"Store an exported save in a free slot."`
	Repair    repairCommand    `cmd:"" group:"change" help:"Rebuild damaged copies from their siblings or history, keeping the damaged bytes."`
	Erase     eraseCommand     `cmd:"" group:"change" help:"Remove a record for good, with its history and mail."`
	DropIndex dropIndexCommand `cmd:"" group:"change" help:"Remove an index that the game no longer has."`
}

type flags struct {
	User   string  `short:"u" placeholder:"PERSON" help:"Only this person's saves, where users are kept apart; \".\" for those of nobody."`
	Prefix string  `short:"p" help:"Only the saves with this file prefix."`
	At     instant `placeholder:"TIME" help:"Of backups, take the last at or before this time, such as 2026-03-01T14:30:00Z, or 90m for so long ago."`
	JSON   bool    `help:"Print the result as JSON."`
	Yes    bool    `short:"y" help:"Go ahead without asking."`
}

var groups = kong.ExplicitGroups([]kong.Group{
	{Key: "read", Title: "Commands that leave the store as it is, and work beside a running game:"},
	{Key: "change", Title: "Commands that change the store, and refuse what is in use:"},
})

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once, which loses nothing
	args := os.Args[1:]
	out := console.New(secretsIn(args))
	err := run(ctx, out, args)
	if err = cmp.Or(err, out.Flush()); err != nil {
		out.Warn("%v", err)
		os.Exit(exitCode(cmp.Or(ctx.Err(), err)))
	}
}

// secretsIn returns the arguments, and the values of flags, that may hold a password.
func secretsIn(args []string) (secrets []string) {
	for _, arg := range args {
		if _, value, found := strings.Cut(arg, "="); found && strings.HasPrefix(arg, "-") && saves.MayHoldPassword(value) {
			arg = value
		}
		if saves.MayHoldPassword(arg) && !saves.IsBucket(arg) {
			secrets = append(secrets, arg)
		}
	}
	return secrets
}

func run(ctx context.Context, out *console.Console, args []string) error {
	var line commandLine
	parser := kong.Must(&line, kong.Name("savepoint"), kong.Description(description), groups, kong.ConfigureHelp(kong.HelpOptions{WrapUpperBound: 100}))
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(1, len(args)):], "--help")
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		// The parser quotes pieces of arguments, which cannot be recognised afterwards.
		hidden := slices.Clone(args)
		for i, arg := range hidden {
			hidden[i] = out.Hide(arg)
		}
		if _, err = parser.Parse(hidden); err == nil {
			err = errors.New("an argument is malformed")
		}
		return errs.New(errs.InvalidInput, `%w; see "savepoint --help"`, err)
	}
	if command, _, _ := strings.Cut(parsed.Command(), " "); !line.Flags.At.IsZero() && slices.Contains([]string{"backup", "copy", "import"}, command) {
		return errs.New(errs.InvalidInput, "--at chooses a backup to read, and %q reads none", command)
	}
	return parsed.Run(&tool{ctx: ctx, out: out, flags: line.Flags})
}

var exitCodes = []struct {
	code   int
	causes []error
}{
	{130, []error{context.Canceled}},
	{7, []error{console.ErrNotConfirmed}},
	{6, []error{errs.SlotExists, errs.NameCollision, errs.RunEnded, errs.OlderCopy, errs.NewerVersion}},
	{5, []error{errs.InUse, errs.TakenOver, errs.Conflict, errs.Busy}},
	{4, []error{errs.Damaged}},
	{3, []error{errs.NotFound}},
	{2, []error{errs.InvalidInput}},
}

func exitCode(err error) int {
	for _, exit := range exitCodes {
		if slices.ContainsFunc(exit.causes, func(cause error) bool { return errors.Is(err, cause) }) {
			return exit.code
		}
	}
	return 1
}
