package vfs

import (
	"io/fs"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// Identify implements FS. Opening for no access works on folders and locked files too.
func (OS) Identify(path string) (Identity, error) {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	var info windows.ByHandleFileInformation
	var handle windows.Handle
	name, err := windows.UTF16PtrFromString(path)
	if err == nil {
		handle, err = windows.CreateFile(name, 0, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	if err == nil {
		err = windows.GetFileInformationByHandle(handle, &info)
		_ = windows.CloseHandle(handle)
	}
	if err != nil {
		return Identity{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return Identity{uint64(info.VolumeSerialNumber), uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow)}, nil
}

// links counts the file's names, or gives 0 if it cannot tell.
func (f osFile) links() uint64 {
	var info windows.ByHandleFileInformation
	_ = windows.GetFileInformationByHandle(windows.Handle(f.Fd()), &info)
	return uint64(info.NumberOfLinks)
}

func computerID() string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Microsoft\Cryptography`, registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return ""
	}
	defer key.Close()
	id, _, _ := key.GetStringValue("MachineGuid")
	return id
}
