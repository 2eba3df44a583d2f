//go:build !linux

package vfs

import (
	"bufio"
	"errors"
	"io"
	"os"
)

func openFile(path string, mode Mode) (osFile, error) {
	file, err := os.OpenFile(path, openFlags[mode], privateFile)
	return osFile{file}, err
}

// OpenVolume implements FS. Only Linux has the call.
func (OS) OpenVolume(string, ...string) (Volume, error) { return nil, errors.ErrUnsupported }

// osFile keeps the Sync of os.File, which is F_FULLFSYNC on macOS.
type osFile struct{ *os.File }

func (f osFile) ReadAt(offset int64, buffer []byte) error {
	_, err := f.File.ReadAt(buffer, offset)
	return err
}

func (f osFile) WriteAt(offset int64, pieces ...[]byte) error {
	writer := bufio.NewWriterSize(io.NewOffsetWriter(f.File, offset), 32<<10)
	for _, piece := range pieces {
		if _, err := writer.Write(piece); err != nil {
			return err
		}
	}
	return writer.Flush()
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// NewBuffer returns an empty buffer with at least a capacity, to write from.
func NewBuffer(capacity int) []byte { return make([]byte, 0, capacity) }
