package vfs_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/internal/vfs/crashfs"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestTwinAgreesWithTheDisk(t *testing.T) {
	for name, fsys := range map[string]vfs.FS{"disk": vfs.OS{}, "twin": crashfs.New()} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			path, pieces := filepath.Join(dir, "file"), slices.Repeat([][]byte{nil, []byte("piece")}, 1500)
			must(t, vfs.MkdirAll(fsys, dir), vfs.MkdirAll(fsys, dir), vfs.WriteFile(fsys, path, []byte("old")), vfs.WriteFile(fsys, path, pieces...))
			if data, err := vfs.ReadFile(fsys, path); err != nil || !bytes.Equal(data, bytes.Join(pieces, nil)) {
				t.Errorf("read %d bytes, %v", len(data), err)
			}
			file, err := fsys.Open(path, vfs.Update)
			must(t, err)
			must(t, file.Truncate(3))
			pastEnd := file.ReadAt(1, make([]byte, 3))
			must(t, file.Close())
			lock, err := fsys.Lock(path + ".lock")
			must(t, err)
			_, locked := fsys.Lock(path + ".lock")
			must(t, lock.Close())
			_, missing := fsys.Open(path+"x", vfs.Update)
			for want, got := range map[error]error{io.EOF: pastEnd, vfs.ErrLocked: locked, fs.ErrNotExist: missing, fs.ErrExist: fsys.Mkdir(dir)} {
				if !errors.Is(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
			}
			if entries, err := fsys.ReadDir(dir); err != nil || !slices.Equal(entries, []vfs.Entry{{Name: "file"}}) {
				t.Errorf("the folder has %v, %v", entries, err)
			}
		})
	}
}

func TestNewFilesArePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows files take their folder's permissions")
	}
	dir := filepath.Join(t.TempDir(), "saves")
	must(t, vfs.MkdirAll(vfs.OS{}, dir), vfs.WriteFile(vfs.OS{}, filepath.Join(dir, "file")))
	for _, path := range []string{dir, filepath.Join(dir, "file")} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s is open to others: %v", path, err)
		}
	}
}

func TestWriteFileLeavesOldOrNewAtAnyCrash(t *testing.T) {
	for n, done := 1, false; !done; n++ {
		disk := crashfs.New()
		must(t, vfs.MkdirAll(disk, "a/b"), vfs.WriteFile(disk, "a/b/file", []byte("old")))
		disk.StopAt(n)
		done = vfs.WriteFile(disk, "a/b/file", []byte("new")) == nil
		for seed := range uint64(20) {
			if data, _ := disk.PowerCut(seed).Get("a/b/file"); string(data) != "new" && (done || string(data) != "old") {
				t.Fatalf("power cut %d at call %d left %q", seed, n, data)
			}
		}
	}
}

func TestTwinLosesDataForGoodAtAFailedSync(t *testing.T) {
	disk, data := crashfs.New(), bytes.Repeat([]byte{1}, 4*crashfs.SectorSize)
	disk.Put("file", nil)
	file, err := disk.Open("file", vfs.Update)
	must(t, err)
	must(t, file.WriteAt(0, data))
	disk.SetHook(func(crashfs.Call) error { return crashfs.ErrIO })
	failed := file.Sync()
	disk.SetHook(nil)
	must(t, file.Sync())
	cached, _ := disk.Kill().Get("file")
	durable, _ := disk.PowerCut(crashfs.KeepAll).Get("file")
	if failed == nil || !bytes.Equal(cached, data) || bytes.Equal(durable, data) {
		t.Fatal("the data should read back until the power is cut, and not after")
	}
}

// Large aligned writes take another way to the disk than small ones.
func TestLargeAndSmallWritesToOneFileMix(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "file"), make([]byte, 1<<20)
	file, err := vfs.OS{}.Open(path, vfs.Create)
	must(t, err)
	for i, at := range [][2]int{{0, 1 << 20}, {4096, 4096}, {8192, 128 << 10}, {8200, 128 << 10}, {0, 64 << 10}, {5, 3}, {4096, 256 << 10}} {
		data := bytes.Repeat([]byte{byte(i + 1)}, at[1])
		copy(want[at[0]:], data)
		must(t, file.WriteAt(int64(at[0]), data), file.Sync())
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("after write %d, the file differs: %v", i, err)
		}
	}
	got := make([]byte, 7)
	must(t, file.ReadAt(3, got), file.Close())
	if !bytes.Equal(got, want[3:10]) {
		t.Errorf("read %v, want %v", got, want[3:10])
	}
}

func TestWriteDurablyStoresBuffersOfEverySizeAndPlace(t *testing.T) {
	path, want := filepath.Join(t.TempDir(), "file"), make([]byte, 4<<20)
	file, err := vfs.OS{}.Open(path, vfs.Create)
	must(t, err)
	for i, at := range [][2]int{{0, 4 << 20}, {4096, 4096}, {8192, 1 << 20}, {8200, 256 << 10}, {0, 3<<20 + 1}} {
		data := append(vfs.NewBuffer(at[1]), bytes.Repeat([]byte{byte(i + 1)}, at[1])...)
		copy(want[at[0]:], data)
		must(t, vfs.WriteDurably(file, int64(at[0]), data))
		got, err := os.ReadFile(path)
		size, sizeErr := file.Size()
		if must(t, err, sizeErr); !bytes.Equal(got, want) || size != int64(len(want)) {
			t.Fatalf("after write %d, the file differs, or its size of %d", i, size)
		}
	}
	must(t, file.Close())
	if file.Sync() == nil || vfs.WriteDurably(file, 0, want) == nil {
		t.Error("a closed file took a sync or a write")
	}
}
