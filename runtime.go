package savepoint

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/savepoint-runtime/savepoint/actors"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/internal/errs"
	"github.com/savepoint-runtime/savepoint/internal/report"
	"github.com/savepoint-runtime/savepoint/internal/report/saveinfo"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
)

// Runtime is an open save system.
type Runtime struct {
	system *actors.System
	hooks  Hooks
	game   Game
}

// Open checks the Config, opens the storage and starts the runtime. ctx bounds
// only the opening. A folder that another process holds is [ErrInUse].
func Open(ctx context.Context, c Config) (*Runtime, error) {
	var f findings
	plan, err := c.plan(&f)
	if err != nil {
		return nil, err
	}
	if plan.Store = c.Storage; (c.Dir == "") == (c.Storage == nil) {
		return nil, errs.New(errs.InvalidInput, "set Config.Dir or Config.Storage, and not both")
	} else if c.Dir != "" {
		if err := checkDir(c.Dir); err != nil {
			return nil, err
		}
		plan.Store = folder.New(c.Dir)
	}
	_, located := plan.Store.(storage.Located)
	sharing := &plan.Env.Settings.Sharing
	sharing.HasFiles = (located || sharing.Documents != "") && (c.Platform == nil || c.Platform.HasFiles())
	if c.Platform != nil {
		plan.PrimaryPlace, plan.Sources = c.Platform.PrimaryPlace(), append(plan.Sources, c.Platform)
	}
	if c.Lifecycle.Source != nil {
		plan.Sources = append(plan.Sources, c.Lifecycle.Source)
	}
	plan.Env.Clock = cmp.Or[platform.Clock](c.Clock, platform.SystemClock{})
	plan.Env.Report = report.New(cmp.Or(c.Logger, stderrLogger()).Named("savepoint"), maps.Clone(c.NoticeTexts))
	for _, finding := range f {
		plan.Env.Report.Diagnose(finding.Code, finding.Text, "%s", finding.Text)
	}
	if lister, lists := c.Platform.(platform.SaveLister); lists && !c.Users.NoSaveInfo {
		plan.Sources = append(plan.Sources, &saveinfo.Answerer{Lister: lister, Settings: plan.Env.Settings, Report: plan.Env.Report})
	}
	system, err := actors.Start(ctx, plan)
	if err != nil {
		return nil, err
	}
	return &Runtime{system: system, hooks: c.Hooks, game: Game{system.Game, plan.Game}}, nil
}

// checkDir refuses what would make a folder that nobody meant. It never repeats
// a URL, which may hold a password.
func checkDir(dir string) error {
	switch {
	case strings.HasPrefix(dir, "postgres://"), strings.HasPrefix(dir, "postgresql://"):
		return errs.New(errs.InvalidInput, "Config.Dir is a database's URL; set Config.Storage to postgres.New(url) in its place")
	case strings.HasPrefix(filepath.ToSlash(dir)+"/", "~/"):
		return errs.New(errs.InvalidInput, `Config.Dir is %q, and only a shell expands "~"; start it with os.UserHomeDir or os.UserConfigDir`, dir)
	}
	return nil
}

func stderrLogger() *zap.Logger {
	encoder := zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig())
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(os.Stderr), zap.WarnLevel))
}

// Events returns a channel of what happens from now on, after the diagnostics
// so far and what happened during Open. stop, or Close, closes it. A subscriber
// that falls 4,096 events behind delays nothing; it gets an [event.Dropped].
func (rt *Runtime) Events() (events <-chan event.Event, stop func()) {
	return rt.system.Env.Report.Subscribe()
}

// Poll runs the [Hooks] that are due. A game with hooks calls it once a frame,
// outside any Update; a game without never needs to.
func (rt *Runtime) Poll() { rt.system.Env.Hooks.Poll() }

// Flush returns once everything asked for earlier has ended, running hooks
// meanwhile and releasing what waits for a storage's preparation or a player's
// profile. It starts no save, and each Op keeps its own result.
func (rt *Runtime) Flush(ctx context.Context) error { return rt.system.Flush(ctx) }

// Report tells the runtime of a moment in the process's life. At Background,
// Quit and SessionEnd it saves the game in play and all else that has changed,
// and waits until ctx's deadline or else the moment's limit. It runs hooks, and
// leaves the runtime open.
func (rt *Runtime) Report(ctx context.Context, moment platform.Moment) error {
	return rt.system.Report(ctx, moment, true)
}

// Close saves the game in play and all else that has changed, and stops. It
// returns nil only if all of that is durable.
//
// It waits until ctx's deadline, or else Lifecycle.QuitLimit, also if ctx has
// ended already. Past that, writing goes on, and the error names what is unsaved.
func (rt *Runtime) Close(ctx context.Context) error { return rt.system.Close(ctx) }

// SignIn says that a person, by any stable id, is at a place, in place of
// whoever was. It is needed only where the storage keeps users apart, and no
// Platform reports it. The Op ends once the player there, if any, has loaded.
func (rt *Runtime) SignIn(place int, person string) *Op {
	return (*Op)(rt.system.Roster.SignIn(place, person))
}

// SignOut says that the person at a place has gone. Where users are kept apart
// their storage is out of reach at once, and unsaved changes are dropped: if
// there is time, Report a SessionEnd first. With one folder it is that moment.
func (rt *Runtime) SignOut(place int) *Op { return (*Op)(rt.system.Roster.SignOut(place)) }

// FreeBytes returns the room left in the storage of the slots, and whether
// that storage can tell.
func (rt *Runtime) FreeBytes(ctx context.Context) (free uint64, known bool, err error) {
	home, err := rt.system.Roster.Saving()
	if err != nil {
		return 0, false, err
	}
	measured, err := home.Vault.FreeBytes(ctx)
	if measured == nil || err != nil {
		return 0, false, err
	}
	return *measured, true, nil
}
