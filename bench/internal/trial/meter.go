package trial

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shirou/gopsutil/v3/disk"
	"github.com/shirou/gopsutil/v3/process"

	"github.com/savepoint-runtime/savepoint/bench/internal/machine"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

var self = &process.Process{Pid: int32(os.Getpid())}

// meter follows what the process uses. A figure that the system lacks is left out.
type meter struct {
	device  string
	before  Figures
	peak    atomic.Uint64
	stopped chan struct{}
}

func (r *run) startMeter() *meter {
	runtime.GC()
	m := &meter{device: machine.Mount(r.Dir).Device, stopped: make(chan struct{})}
	if r.Row.Postgres {
		m.device = machine.Mount(os.TempDir()).Device
	}
	m.before = used(m.device)
	go func() {
		for tick := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-tick:
				m.sample()
			case <-m.stopped:
				m.sample()
				m.stopped <- struct{}{}
				return
			}
		}
	}()
	return m
}

func (m *meter) sample() {
	if memory, err := self.MemoryInfo(); err == nil {
		m.peak.Store(max(m.peak.Load(), memory.RSS))
	}
}

// used returns the totals so far, in the units of their figures.
func used(device string) Figures {
	totals := Figures{}
	if times, err := self.Times(); err == nil {
		totals[workload.CPU] = (times.User + times.System) * 1e6
	}
	if io, err := self.IOCounters(); err == nil {
		totals[workload.Written] = float64(io.WriteBytes) / 1024
	}
	if device != "" {
		drives, _ := disk.IOCounters(device) // left out if unknown
		for _, drive := range drives {
			totals[workload.DiskWritten] = float64(drive.WriteBytes) / 1024
		}
	}
	return totals
}

// stop adds the use per operation to figures.
func (m *meter) stop(figures Figures, operations int) {
	m.stopped <- struct{}{}
	<-m.stopped
	for figure, total := range used(m.device) {
		figures[figure] = (total - m.before[figure]) / float64(operations)
	}
	figures[workload.PeakMemory] = float64(m.peak.Load()) / (1 << 20)
}

// rest waits until background work has ended, so that a burst meets a store at rest.
func (r *run) rest() {
	// Savepoint begins its own after a quiet second.
	time.Sleep(min(1100*time.Millisecond, r.Row.Duration))
	for range 100 {
		before := used("")[workload.CPU]
		time.Sleep(min(200*time.Millisecond, r.Row.Duration))
		if used("")[workload.CPU]-before <= 15_000 {
			return
		}
	}
}

// liveMemory returns the bytes of heap and stacks that are in use.
func liveMemory() float64 {
	runtime.GC()
	debug.FreeOSMemory() // a second collection, which empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// timed returns how long a phase takes, and profiles it if that was asked for.
func (r *run) timed(phase string, do func() error) (took time.Duration, err error) {
	if r.Profiles != "" {
		stem := filepath.Join(r.Profiles, r.Row.Name+"."+r.Contender+"."+phase)
		stop, startErr := startProfiles(stem)
		if startErr != nil {
			return 0, startErr
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	began := time.Now()
	err = do()
	return time.Since(began), err
}

func startProfiles(stem string) (stop func() error, err error) {
	cpu, err := os.Create(stem + ".cpu.prof")
	if err != nil {
		return nil, err
	}
	return func() error {
		pprof.StopCPUProfile()
		heap, err := os.Create(stem + ".heap.prof")
		if err != nil {
			return err
		}
		runtime.GC()
		return errors.Join(pprof.WriteHeapProfile(heap), heap.Close(), cpu.Close())
	}, pprof.StartCPUProfile(cpu)
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

// percentile sorts times, and returns the nearest rank in milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	slices.Sort(times)
	return ms(times[(len(times)*percent+99)/100-1])
}

func (f Figures) addLatencies(times []time.Duration) {
	f[workload.P50], f[workload.P99] = percentile(times, 50), percentile(times, 99)
	f[workload.Samples] = float64(len(times))
}

// medianTime runs do a number of times, and returns milliseconds.
func medianTime(repeats int, do func() error) (float64, error) {
	times := make([]time.Duration, repeats)
	for i := range times {
		began := time.Now()
		if err := do(); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	return percentile(times, 50), nil
}
