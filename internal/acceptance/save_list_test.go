package acceptance

import (
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/event"
	"github.com/savepoint-runtime/savepoint/platform"
	"github.com/savepoint-runtime/savepoint/platform/console"
)

// listedSaves returns ada's list of saves, by title.
func (f *fixture) listedSaves(box *console.Console) map[string]platform.SaveInfo {
	f.Helper()
	saves, err := box.Saves(f.Context(), "ada")
	f.ok(err)
	byTitle := map[string]platform.SaveInfo{}
	for _, save := range saves {
		byTitle[save.Title] = save.SaveInfo
	}
	return byTitle
}

// replayAnswerer knows replays, and passes on all else.
type replayAnswerer struct{ next platform.Answerer }

func (a *replayAnswerer) Describe(file platform.SaveFile) (platform.SaveInfo, bool) {
	if file.Key.Name == "replay.bin" {
		return platform.SaveInfo{Title: "Replay"}, true
	} else if a.next == nil {
		return platform.SaveInfo{}, false
	}
	return a.next.Describe(file)
}

func TestThePlatformsListDescribesSlotsAndProfiles(t *testing.T) {
	config := underNames
	config.Users = savepoint.UserConfig{SaveIcon: "icon.png", ReservedSize: 4096}
	runOnConsole(t, config, adaAndBob, func(f *fixture, box *console.Console) {
		f.give(f.localUser(0), 1)
		g := f.beginWith(1)
		g.SetAutosave(false)
		f.pass(65 * time.Minute)
		g.Checkpoint()
		g.Save("Plain")
		g.SetLocation("By the lake")
		f.done(g.Save("slot", savepoint.WithTitle("Day 12")))
		entry := func(title, subtitle, detail string) platform.SaveInfo {
			return platform.SaveInfo{Title: title, Subtitle: subtitle, Detail: detail, Icon: "icon.png", ReservedSize: 4096}
		}
		listed, now := f.listedSaves(box), time.Now().Format("2006-01-02 15:04")
		for _, want := range []platform.SaveInfo{
			entry("Day 12", "By the lake", now+", played 1:05"),
			entry("Plain", "cave", now+", played 1:05"),
			entry("Checkpoint", "cave", now+", played 1:05"),
			entry("Player 1", "Profile", time.Now().Add(-65*time.Minute).Format("2006-01-02 15:04")),
		} {
			mustMatch(f, listed[want.Title], want)
		}
	})
}

func TestAListedFileReservesItsOwnSizeAndMayBeDamaged(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		f.done(f.beginWith(1).Save("broken"))
		f.done(f.game().Save("whole"))
		mustMatch(f, f.listedSaves(box)["whole"].ReservedSize, f.newestSlot().Size)
		f.close()
		f.spoil("slot_broken")
		f.open()
		mustMatch(f, f.listedSaves(box)["broken"].Subtitle, "Cannot be read")
	})
}

func TestOtherFilesGoToTheAnswererThatWasThereBefore(t *testing.T) {
	for _, off := range []bool{false, true} {
		runUnopened(t, savepoint.Config{Users: savepoint.UserConfig{NoSaveInfo: off}}, func(f *fixture) {
			box, before := f.plugIn(console.Options{}), &replayAnswerer{}
			box.SetAnswerer(before)
			box.SignIn(0, "ada")
			box.AddFile("ada", "replay.bin", nil)
			f.open()
			f.done(f.beginWith(1).Save("slot"))
			listed := f.listedSaves(box)
			mustMatch(f, []bool{listed["Replay"].Title != "", listed["slot"].Title != ""}, []bool{true, !off})
			f.close()
			mustMatch(f, box.Answerer() == before, true)
			mustMatch(f, f.diagnosed(event.AnswererReplaced), 0)
		})
	}
}

func TestAGamesOwnAnswererCanCallOursWithOneDiagnostic(t *testing.T) {
	runOnConsole(t, savepoint.Config{}, adaAndBob, func(f *fixture, box *console.Console) {
		own := &replayAnswerer{next: box.Answerer()}
		box.SetAnswerer(own)
		f.done(f.beginWith(1).Save("slot"))
		mustMatch(f, f.listedSaves(box)["slot"].Subtitle, "cave")
		mustMatch(f, f.diagnosed(event.AnswererReplaced), 1)
		f.close()
		mustMatch(f, box.Answerer() == own, true)
		mustMatch(f, f.diagnosed(event.AnswererReplaced), 1)
	})
}
