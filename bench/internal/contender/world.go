package contender

import (
	"context"
	"errors"
	"fmt"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/bench/internal/content"
)

var entities = savepoint.NewTable[content.Entity]("entities")

// world is Savepoint as a Contender whose players are the rows of one world.
type world struct {
	*savepoint.Runtime
	realm *savepoint.World
	rows  int
}

func openWorld(ctx context.Context, setup Setup) (Contender, error) {
	config := setup.Config()
	config.Profile, config.World = nil, savepoint.Schema{entities}
	rt, err := savepoint.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	w := &world{rt, rt.OpenWorld("realm"), setup.Players}
	if err := w.realm.Loaded().Wait(ctx); err != nil {
		return nil, errors.Join(err, rt.Close(ctx))
	}
	return w, nil
}

func (*world) Join(context.Context, int) error { return nil }

func (*world) Touch(int) error { return nil }

// Change leaves the making of a row to Fill, which makes all in one Update.
func (w *world) Change(step content.Step) error {
	if step.Version == 1 {
		return nil
	}
	return w.realm.Update(func(s *savepoint.State) error {
		entities.Edit(s, content.EntityID(step.Player)).Move()
		return nil
	})
}

func (w *world) Save(ctx context.Context, _ int) error { return w.SaveAll(ctx) }

func (w *world) SaveAll(ctx context.Context) error { return w.realm.Save().Wait(ctx) }

func (w *world) Fill(ctx context.Context) error {
	err := w.realm.Update(func(s *savepoint.State) error {
		for n := range w.rows {
			entities.Set(s, content.EntityID(n), content.NewEntity(n))
		}
		return nil
	})
	return errors.Join(err, w.SaveAll(ctx))
}

func (w *world) Check(last content.Step) error {
	want := content.NewEntity(last.Player)
	for range last.Version - 1 {
		want.Move()
	}
	return w.realm.View(func(s *savepoint.State) error {
		if row := entities.Peek(s, content.EntityID(last.Player)); row == nil || *row != want {
			return fmt.Errorf("the row of %v is not what was saved", last)
		}
		return nil
	})
}
