// Package machine tells what the benchmark runs on.
package machine

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/disk"
	"github.com/shirou/gopsutil/v3/host"
	"github.com/shirou/gopsutil/v3/mem"
)

// Describe describes this machine and a folder's file system, as far as the system tells.
func Describe(dir string) string {
	facts := []string{fmt.Sprintf("%d cores", runtime.GOMAXPROCS(0))}
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		facts[0] += " of " + info[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		facts = append(facts, humanize.IBytes(memory.Total))
	}
	if system := Mount(dir).Fstype; system != "" {
		facts = append(facts, system)
	}
	kernel, _ := host.KernelVersion() // left out if unknown
	return strings.Join(append(facts, strings.TrimSpace(runtime.GOOS+"/"+runtime.GOARCH+" "+kernel), runtime.Version()), ", ")
}

// Mount returns the file system that holds a folder, or the zero value.
func Mount(dir string) (holder disk.PartitionStat) {
	path, _ := filepath.Abs(dir)
	path, _ = filepath.EvalSymlinks(path)
	mounts, _ := disk.Partitions(true)
	for _, mount := range mounts {
		if inside, err := filepath.Rel(mount.Mountpoint, path); err == nil && filepath.IsLocal(inside) && len(mount.Mountpoint) >= len(holder.Mountpoint) {
			holder = mount
		}
	}
	return holder
}
