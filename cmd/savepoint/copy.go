package main

import (
	"cmp"

	"github.com/savepoint-runtime/savepoint/cmd/savepoint/internal/saves"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

type copyCommand struct {
	From string `arg:"" help:"A folder of saves, or a postgres:// URL."`
	To   string `arg:"" help:"A new or empty folder, or the URL of a database without these saves."`
}

func (*copyCommand) Help() string {
	return "The copy is of one instant, also beside a running game, and is read back at the end. " +
		"It never overwrites saves. If it is cut off, no game opens it; run the same command again to resume."
}

func (c *copyCommand) Run(t *tool) error {
	from, fromErr := saves.ParseLocation(c.From)
	to, toErr := saves.ParseLocation(c.To)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	result, lost, err := saves.Copy(t.ctx, from, to, t.filter(), t.out.Progress)
	if err != nil {
		return err
	}
	for _, name := range result.Damaged {
		t.out.Warn("warning: %s is damaged", name)
	}
	text := "Copied and verified " + count(result.Records, "record") + " (" + count(int(result.Bytes), "byte") + ")"
	if result.Resumed > 0 {
		text += ", with " + count(result.Resumed, "record") + " from an earlier try"
	}
	if err := t.report(result, "%s.", text); err != nil || len(lost) == 0 {
		return cmp.Or(err, result.Err())
	}
	return errs.New(errs.Damaged, "the copy is finished, but may lack the last saves: %w", lost[0])
}
