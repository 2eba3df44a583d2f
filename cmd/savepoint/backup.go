package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/backup/archive"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/rules"
)

// instant is the value of --at.
type instant struct{ time.Time }

// UnmarshalText takes no time without a zone, and no date alone: a guess at
// either could bring back the wrong day's saves.
func (i *instant) UnmarshalText(text []byte) error {
	typed := strings.TrimSpace(string(text))
	if ago, err := time.ParseDuration(strings.TrimSuffix(typed, " ago")); err == nil && ago > 0 {
		i.Time = time.Now().Add(-ago)
		return nil
	}
	dateAndTime := strings.Replace(strings.ToUpper(typed), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, dateAndTime); err == nil && !at.IsZero() {
			i.Time = at
			return nil
		}
	}
	return fmt.Errorf("%q is no time with a zone, like 2026-03-01T14:30:00Z or 2026-03-01T15:30+01:00, and no time ago, like 90m", typed)
}

// exactly prints a time that --at takes, and that chooses the same backup.
func exactly(at time.Time) string { return at.UTC().Format(time.RFC3339Nano) }

type placeArg struct {
	Place string `arg:"" help:"Where the backups are kept: a folder, or s3://bucket/prefix."`
}

// open refuses --user, which would make a backup or a recovery of less than it seems to be.
func (p placeArg) open(t *tool) (archive.Place, error) {
	if t.User != "" {
		return nil, errs.New(errs.InvalidInput, "a backup is of all users together; leave out --user")
	}
	return saves.ParseBackupPlace(p.Place)
}

type backupCommand struct {
	storeArg
	placeArg
	Verify    bool `help:"First read all that the backup builds on, and upload again what is damaged. That happens once a week anyway."`
	Thin      bool `help:"Afterwards, remove the older backups that the --keep flags have no place for."`
	KeepLast  *int `placeholder:"24" help:"With --thin, keep this many of the newest."`
	KeepDays  *int `placeholder:"14" help:"And the last of each of this many days."`
	KeepWeeks *int `placeholder:"8" help:"And the last of each of this many weeks."`
}

func (*backupCommand) Help() string {
	return "The backup is of one instant, also beside a running game, and uploads only what has changed since the last. " +
		"If it is cut off, the earlier ones are as they were. S3 takes its keys, region and endpoint from the usual AWS_ variables."
}

func (c *backupCommand) keep() (rules.KeepBackups, error) {
	keep := rules.DefaultKeepBackups
	for field, given := range map[*int]*int{&keep.Last: c.KeepLast, &keep.Days: c.KeepDays, &keep.Weeks: c.KeepWeeks} {
		if given != nil && !c.Thin {
			return keep, errs.New(errs.InvalidInput, "the --keep flags mean nothing without --thin")
		} else if given != nil {
			*field = *given
		}
	}
	if keep.Last < 1 || keep.Days < 0 || keep.Weeks < 0 {
		return keep, errs.New(errs.InvalidInput, "--keep-last must be at least 1, and --keep-days and --keep-weeks at least 0")
	}
	return keep, nil
}

func (c *backupCommand) Run(t *tool) error {
	from, fromErr := saves.ParseLocation(c.Store)
	to, toErr := c.open(t)
	keep, keepErr := c.keep()
	if err := cmp.Or(fromErr, toErr, keepErr); err != nil {
		return err
	}
	options := archive.TakeOptions{Now: time.Now, Progress: t.out.Progress}
	if !c.Verify {
		options.CheckAfter = archive.DefaultCheckAfter
	}
	made, lost, err := saves.Backup(t.ctx, from, to, t.Prefix, options)
	if err != nil {
		return err
	}
	type result struct {
		archive.Info
		Removed int `json:"removed"`
	}
	results := make([]result, len(made))
	var damage error
	for i, info := range made {
		results[i].Info, damage = info, cmp.Or(damage, info.UnreadableErr())
		if c.Thin && err == nil {
			t.out.Progress("thinning", -1)
			results[i].Removed, err = archive.Series{Place: to, Prefix: info.Prefix}.Thin(t.ctx, keep, time.Now())
		}
		if !t.JSON {
			t.out.Line("Backed up %s (%s) with the prefix %q as of %s, and uploaded %s.",
				count(info.Records, "record"), count(int(info.Bytes), "byte"), info.Prefix, exactly(info.Time), count(int(info.Uploaded), "byte"))
			if c.Thin {
				t.out.Line("Removed %s.", count(results[i].Removed, "older backup"))
			}
		}
	}
	if err != nil {
		err = fmt.Errorf("the backup is made, but older ones could not be thinned: %w", err)
	} else if len(lost) > 0 {
		err = errs.New(errs.Damaged, "the backup is made, but may lack the last saves: %w", lost[0])
	}
	if t.JSON {
		err = cmp.Or(t.out.JSON(results), err)
	}
	return cmp.Or(err, damage)
}

type backupsCommand struct {
	placeArg
	Verify bool `help:"Also read all that the newest backup holds, or the one that --at chooses."`
}

func (c *backupsCommand) Run(t *tool) error {
	place, err := c.open(t)
	if err != nil {
		return err
	}
	catalogs, err := archive.SomeCatalogs(t.ctx, place, t.Prefix)
	if err != nil {
		return err
	}
	type listed struct {
		archive.Info
		Problems []string `json:"problems,omitempty"`
	}
	var all []listed
	rows := [][]string{{"PREFIX", "TIME", "RECORDS", "BYTES", "UPLOADED", "STATE"}}
	var damage error
	for _, catalog := range catalogs {
		chosen, err := catalog.At(t.At.Time)
		if err != nil {
			return err
		}
		for _, b := range catalog.Backups {
			state := "complete"
			if c.Verify && b == chosen {
				found := b.Verify(t.ctx, t.out.Progress)
				if found != nil && !errors.Is(found, errs.Damaged) {
					return found
				}
				state, b.Err = "verified", cmp.Or(found, b.Err)
			}
			entry := listed{Info: b.Info}
			if b.Err != nil {
				entry.Problems = strings.Split(b.Err.Error(), "\n")
				state, damage = strings.Join(entry.Problems, "; "), errs.New(errs.Damaged, "not every backup is whole")
			} else if len(b.Unreadable) > 0 {
				state += ", with " + count(len(b.Unreadable), "record") + " damaged in the store"
			}
			all = append(all, entry)
			rows = append(rows, []string{b.Prefix, exactly(b.Time), fmt.Sprint(b.Records), fmt.Sprint(b.Bytes), fmt.Sprint(b.Uploaded), state})
		}
	}
	if t.JSON {
		return cmp.Or(t.out.JSON(all), damage)
	}
	t.out.Table(rows)
	return damage
}

type recoverCommand struct {
	placeArg
	Store   string `arg:"" help:"A new or empty folder, or the URL of a database without these saves."`
	Salvage bool   `help:"Go on past damaged packs. Their records are then damaged in the store, so that nobody is taken for a new player."`
}

func (*recoverCommand) Help() string {
	return "It takes the newest backup, or the one that --at chooses, reads the store back, and erases the accounts that have been erased since. " +
		"It never overwrites saves. If it is cut off, no game opens the store; run it again."
}

func (c *recoverCommand) Run(t *tool) error {
	from, fromErr := c.open(t)
	to, toErr := saves.ParseLocation(c.Store)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	t.out.Progress("reading", -1)
	backups, err := archive.OpenAt(t.ctx, from, t.Prefix, t.At.Time)
	if err != nil {
		return err
	}
	done, err := saves.Recover(t.ctx, backups, to, t.out.Progress, c.Salvage)
	if err != nil {
		return err
	}
	result := struct {
		archive.Recovered
		Backups       []archive.Info `json:"backups"`
		ErasuresUntil time.Time      `json:"erasuresUntil"`
	}{Recovered: done, ErasuresUntil: backups[0].ErasuresUntil}
	var times []string
	for _, b := range backups {
		if b.Skipped != nil {
			t.out.Warn("warning: newer erasures could not be read: %v", b.Skipped)
		}
		if b.ErasuresUntil.Before(result.ErasuresUntil) {
			result.ErasuresUntil = b.ErasuresUntil
		}
		result.Backups, times = append(result.Backups, b.Info), append(times, exactly(b.Time))
	}
	if done.Damage != nil {
		t.out.Warn("warning: %v", done.Damage)
	}
	for _, name := range done.Damaged {
		t.out.Warn("warning: %s is damaged", name)
	}
	err = t.report(result, "Recovered and verified %s (%s) as of %s, and erased %s again. Erasures after %s are unknown: repeat them.",
		count(done.Records, "record"), count(int(done.Bytes), "byte"), strings.Join(times, " and "), count(done.Erased, "account"), exactly(result.ErasuresUntil))
	return cmp.Or(err, done.Err())
}
