package vfs

import (
	"errors"
	"io"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/unix"
)

// maxVectors is IOV_MAX.
const maxVectors = 1024

// rawFile is a bare descriptor. An os.File costs several more system calls to
// open, which shows when every save is a file.
type rawFile struct {
	fd       int
	path     string
	writable bool
	// uncached says that the descriptor has O_DIRECT, and mustCache that it cannot.
	uncached, mustCache bool
	// local says that isLocal has been found true.
	local bool
}

func openFile(path string, mode Mode) (*rawFile, error) {
	// Keeping access times would turn each load into a write. Only a file's owner may opt out.
	file, err := openRaw(path, openFlags[mode]|unix.O_NOATIME)
	if errors.Is(err, unix.EPERM) {
		file, err = openRaw(path, openFlags[mode])
	}
	return file, err
}

func openRaw(path string, flags int) (*rawFile, error) {
	file := &rawFile{path: path, writable: flags&unix.O_RDWR != 0}
	return file, file.call("open", func() (err error) {
		file.fd, err = unix.Open(path, flags|unix.O_CLOEXEC, privateFile)
		return err
	})
}

// call repeats a system call that a signal interrupted, and names its error.
func (f *rawFile) call(op string, run func() error) error {
	for {
		err := run()
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: f.path, Err: err}
		}
	}
}

// bypassCache turns O_DIRECT on or off. Not every file system has it.
func (f *rawFile) bypassCache(bypass bool) error {
	if bypass = bypass && !f.mustCache; bypass == f.uncached {
		return nil
	}
	flags := 0
	if bypass {
		flags = unix.O_DIRECT
	}
	err := f.call("fcntl", func() error {
		_, err := unix.FcntlInt(uintptr(f.fd), unix.F_SETFL, flags)
		return err
	})
	if err == nil {
		f.uncached = bypass
	} else if bypass {
		f.mustCache, err = true, nil
	}
	return err
}

// isBulk says that a write is many whole blocks, as the journal's are under
// load. Taking those past the page cache spares a copy, and evicts nothing.
func isBulk(offset int64, pieces [][]byte) bool {
	const least = 64 << 10
	return len(pieces) == 1 && len(pieces[0]) >= least && isWholeBlocks(offset, pieces[0])
}

func isWholeBlocks(offset int64, data []byte) bool {
	const block = 4096
	return len(data) > 0 && (uintptr(offset)|uintptr(len(data))|uintptr(unsafe.Pointer(&data[0])))%block == 0
}

func (f *rawFile) ReadAt(offset int64, buffer []byte) error {
	if err := f.bypassCache(false); err != nil {
		return err
	}
	for len(buffer) > 0 {
		var n int
		if err := f.call("read", func() (err error) {
			n, err = unix.Pread(f.fd, buffer, offset)
			return err
		}); err != nil {
			return err
		}
		if n == 0 {
			return io.EOF
		}
		buffer, offset = buffer[n:], offset+int64(n)
	}
	return nil
}

func (f *rawFile) readSome(buffer []byte) int {
	n, _ := unix.Pread(f.fd, buffer, 0)
	return max(n, 0)
}

func (f *rawFile) allocate(offset, length int64) error {
	return f.call("allocate", func() error { return unix.Fallocate(f.fd, 0, offset, length) })
}

func (f *rawFile) WriteAt(offset int64, pieces ...[]byte) error {
	for len(pieces) > 0 {
		if err := f.bypassCache(isBulk(offset, pieces)); err != nil {
			return err
		}
		var n int
		err := f.call("write", func() (err error) {
			n, err = unix.Pwritev(f.fd, pieces[:min(len(pieces), maxVectors)], offset)
			return err
		})
		if f.uncached && errors.Is(err, unix.EINVAL) { // its blocks are larger
			f.mustCache = true
			continue
		} else if err != nil {
			return err
		}
		if n == 0 && len(pieces[0]) > 0 {
			return io.ErrShortWrite
		}
		offset += int64(n)
		for len(pieces) > 0 && n >= len(pieces[0]) {
			n, pieces = n-len(pieces[0]), pieces[1:]
		}
		if n > 0 {
			pieces = append([][]byte{pieces[0][n:]}, pieces[1:]...)
		}
	}
	return nil
}

// writeDurably does what it can of a write of whole blocks and its sync in one call, which
// hands the processor over once and not twice. It returns the bytes that it did.
func (f *rawFile) writeDurably(offset int64, data []byte) (n int, err error) {
	if !isWholeBlocks(offset, data) || !f.local && !f.isLocal() {
		return 0, nil
	}
	f.local = true
	if err := f.bypassCache(true); err != nil || !f.uncached {
		return 0, err
	}
	vector := unix.Iovec{Base: &data[0], Len: uint64(len(data))}
	switch n, errno := awaitDisk(unix.SYS_PWRITEV2, f.fd, &vector, offset, unix.RWF_DSYNC); errno {
	case 0:
		return n, nil
	case unix.EINTR, unix.EINVAL, unix.ENOSYS, unix.EOPNOTSUPP, unix.EPERM: // the plain calls may still work
		return 0, nil
	default:
		return 0, &fs.PathError{Op: "write", Path: f.path, Err: errno}
	}
}

func (f *rawFile) stat() (stat unix.Stat_t, err error) {
	err = f.call("stat", func() error { return unix.Fstat(f.fd, &stat) })
	return stat, err
}

// Size spares a file that is being written a stat, after which Linux gives the
// next write a new time, and a sync may have to store that too.
func (f *rawFile) Size() (size int64, err error) {
	if !f.writable {
		stat, err := f.stat()
		return stat.Size, err
	}
	err = f.call("seek", func() (err error) {
		size, err = unix.Seek(f.fd, 0, io.SeekEnd)
		return err
	})
	return size, err
}

func (f *rawFile) Truncate(size int64) error {
	return f.call("truncate", func() error { return unix.Ftruncate(f.fd, size) })
}

func (f *rawFile) Sync() error { return f.syncBy("sync", unix.SYS_FDATASYNC) }

func (f *rawFile) syncBy(op string, trap uintptr) error {
	return f.call(op, func() error {
		if _, errno := awaitDisk(trap, f.fd, nil, 0, 0); errno != 0 {
			return errno
		}
		return nil
	})
}

func (f *rawFile) Close() error {
	fd := f.fd
	f.fd = -1
	if err := unix.Close(fd); err != nil {
		return &fs.PathError{Op: "close", Path: f.path, Err: err}
	}
	return nil
}
