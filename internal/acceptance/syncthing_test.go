package acceptance

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
)

// syncthingConfig talks to its one peer on loopback, and to nobody else.
const syncthingConfig = `<configuration version="36">
<folder id="saves" path="%[1]s" rescanIntervalS="1" fsWatcherEnabled="false">
  <device id="%[2]s"/><device id="%[4]s"/><minDiskFree unit="%%">0</minDiskFree><maxConflicts>-1</maxConflicts>
</folder>
<device id="%[2]s"><address>tcp://%[3]s</address></device>
<device id="%[4]s"><address>tcp://%[5]s</address></device>
<gui enabled="false"><address>127.0.0.1:0</address></gui>
<options>
  <listenAddress>tcp://%[3]s</listenAddress><reconnectionIntervalS>5</reconnectionIntervalS>
  <globalAnnounceEnabled>false</globalAnnounceEnabled><localAnnounceEnabled>false</localAnnounceEnabled>
  <relaysEnabled>false</relaysEnabled><natEnabled>false</natEnabled><stunKeepaliveStartS>0</stunKeepaliveStartS>
  <urAccepted>-1</urAccepted><crashReportingEnabled>false</crashReportingEnabled>
  <autoUpgradeIntervalH>0</autoUpgradeIntervalH><startBrowser>false</startBrowser><setLowPriority>false</setLowPriority>
</options>
</configuration>`

// device is a save folder on the real disk, with its own Syncthing.
type device struct {
	*fixture
	home, id, address string
}

func newDevice(t *testing.T) *device {
	config := noAutosave
	config.Dir, config.Game, config.Profile = t.TempDir(), savepoint.Schema{gold}, savepoint.Schema{gold}
	d := &device{fixture: &fixture{t, rig.New(config)}, home: t.TempDir()}
	d.Disk = nil
	d.ok(d.syncthing(t.Context(), "generate", "--no-default-folder", "--skip-port-probing").Run())
	id, err := d.syncthing(t.Context(), "serve", "--device-id").Output()
	d.ok(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	d.ok(err)
	d.id, d.address = strings.TrimSpace(string(id)), listener.Addr().String()
	d.ok(listener.Close())
	return d
}

func (d *device) syncthing(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "syncthing", append(args, "--home="+d.home)...)
	// The last variable keeps it in one process, which the context can end.
	command.Env = []string{"HOME=" + d.home, "STNOUPGRADE=1", "STNORESTART=1", "STMONITORED=1"}
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) }
	command.WaitDelay = 10 * time.Second
	return command
}

func (d *device) saves() map[string]string {
	files, folder := map[string]string{}, os.DirFS(d.Config.Dir)
	_ = fs.WalkDir(folder, ".", func(path string, _ fs.DirEntry, _ error) error {
		if strings.Contains(path, ".sav") { // Syncthing's temporary files too, which the other lacks
			data, _ := fs.ReadFile(folder, path)
			files[path] = string(data)
		}
		return nil
	})
	return files
}

// syncDevices runs both Syncthings until the folders are alike.
func syncDevices(a, b *device) {
	ctx, stop := context.WithTimeout(a.Context(), 2*time.Minute)
	var logs [2]bytes.Buffer
	var running []*exec.Cmd
	stopAll := func() {
		stop()
		for _, command := range running {
			_ = command.Wait() // it was interrupted
		}
	}
	defer stopAll()
	for i, ends := range [][2]*device{{a, b}, {b, a}} {
		own, peer := ends[0], ends[1]
		config := fmt.Sprintf(syncthingConfig, own.Config.Dir, own.id, own.address, peer.id, peer.address)
		a.ok(os.WriteFile(filepath.Join(own.home, "config.xml"), []byte(config), 0o600))
		command := own.syncthing(ctx, "serve", "--no-browser", "--no-restart", "--no-upgrade", "--no-default-folder")
		command.Stdout, command.Stderr = &logs[i], &logs[i]
		a.ok(command.Start())
		running = append(running, command)
	}
	for look := time.Tick(100 * time.Millisecond); !maps.Equal(a.saves(), b.saves()); {
		select {
		case <-look:
		case <-ctx.Done():
			stopAll()
			a.Fatalf("the folders still differ:\n%s\n%s", &logs[0], &logs[1])
		}
	}
}

func TestSyncthingCarriesTurnsAConflictAndItsChoice(t *testing.T) {
	if _, err := exec.LookPath("syncthing"); err != nil && os.Getenv("SAVEPOINT_REQUIRE_SYNCTHING") == "" {
		t.Skip("this test needs Syncthing; install the package syncthing")
	}
	t.Parallel()
	desk, deck := newDevice(t), newDevice(t)
	play := func(d *device, from int, amounts ...int) {
		player := d.resumesWith(from)
		d.hasNoConflict()
		for _, amount := range amounts {
			d.saveBoth(player, "story", amount)
		}
		d.close()
	}
	play(desk, 0, 1)
	syncDevices(desk, deck)
	play(deck, 1, 20)
	play(desk, 1, 9, 10)
	deckSaved := time.Now()
	play(deck, 20, 21)
	syncDevices(desk, deck)
	if !strings.Contains(fmt.Sprint(desk.saves()), ".sync-conflict-") {
		t.Fatal("Syncthing made no conflict copy")
	}
	player := desk.goOn()
	desk.resolve(func(side savepoint.Side) bool { return side.SavedAt.After(deckSaved) })
	desk.has(player, 21)
	desk.has(desk.game(), 21)
	desk.close()
	syncDevices(desk, deck)
	play(deck, 21)
}
