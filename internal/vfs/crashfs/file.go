package crashfs

import (
	"bytes"
	"io"
	"io/fs"
)

type file struct {
	fs       *FS
	node     *node
	path     string
	writable bool
	closed   bool
	failures int // the node's failed syncs that need no report here
}

func (f *file) do(op Op, run func() error, botch func()) error {
	return f.fs.do(op, f.path, func() error {
		if f.closed {
			return fs.ErrClosed
		}
		if !f.writable && op != Read && op != Size {
			return fs.ErrPermission
		}
		return run()
	}, botch)
}

func (f *file) ReadAt(offset int64, buffer []byte) error {
	return f.do(Read, func() error {
		if f.node.data.read(int(offset), buffer) < len(buffer) {
			return io.EOF
		}
		return nil
	}, nil)
}

func (f *file) WriteAt(offset int64, pieces ...[]byte) error {
	var data []byte
	if len(pieces) == 1 {
		data = pieces[0]
	} else {
		data = bytes.Join(pieces, nil)
	}
	return f.do(Write,
		func() error { return f.write(int(offset), data) },
		func() { _ = f.write(int(offset), data[:len(data)/2]) })
}

// write writes as much as there is room for.
func (f *file) write(offset int, data []byte) (err error) {
	n := f.node
	if fits := n.data.size + int(f.fs.room()) - offset; len(data) > fits {
		data, err = data[:max(fits, 0)], ErrFull
	}
	if len(data) > 0 {
		f.resize(max(n.data.size, offset+len(data)))
		n.data.write(offset, data)
		n.soil(offset, offset+len(data))
	}
	return err
}

func (f *file) resize(size int) {
	n := f.node
	if !n.unlinked {
		f.fs.used += int64(size - n.data.size)
	}
	if size > n.data.size {
		n.soil(n.data.size, size)
	}
	n.data.resize(size)
}

func (f *file) Size() (size int64, err error) {
	err = f.do(Size, func() error {
		size = int64(f.node.data.size)
		return nil
	}, nil)
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.do(Truncate, func() error {
		if size-int64(f.node.data.size) > f.fs.room() {
			return ErrFull
		}
		f.resize(int(size))
		return nil
	}, nil)
}

// Sync also fails, once, if another caller's sync has lost this file's data
// since it was opened.
func (f *file) Sync() error {
	return f.do(Sync, func() error {
		f.node.sync()
		if f.failures != f.node.failedSyncs {
			f.failures = f.node.failedSyncs
			return ErrIO
		}
		return nil
	}, func() {
		f.fs.botchSync(f.node)
		f.failures = f.node.failedSyncs
	})
}

func (f *file) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	f.closed = true
	f.fs.openFiles--
	return nil
}
