package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

const (
	// realLimit ends a run that spins, or waits for a lock, where virtual time cannot pass.
	realLimit = 30 * time.Second
	// tries is how often a shortened scenario may pass before it counts as sound.
	// Goroutines and the runtime's random ids differ from one replay to the next.
	tries       = 4
	shrinkLimit = 20 * time.Second
)

var (
	errMalformed = errors.New("the scenario is malformed")
	errStuck     = errors.New("the runtime is stuck")
)

// Failure is a run that broke a promise.
type Failure struct {
	Seed  uint64
	Lines []string
	Err   error
}

// Hunt plays the scenarios of runs seeds from first, on several goroutines, and
// returns the failures by seed. It starts no run once it has found most of them.
// ended is called after each run, one call at a time, with nil if that passed.
func Hunt(first, runs uint64, workers, most int, ended func(*Failure)) (found []*Failure) {
	var mu sync.Mutex
	var begun uint64
	next := func() (seed uint64, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		begun++
		return first + begun - 1, begun <= runs && len(found) < most
	}
	var all sync.WaitGroup
	for range workers {
		all.Go(func() {
			for seed, ok := next(); ok; seed, ok = next() {
				lines := Generate(seed)
				err := play(lines)
				mu.Lock()
				if err == nil {
					ended(nil)
				} else {
					found = append(found, &Failure{seed, lines, err})
					ended(found[len(found)-1])
				}
				mu.Unlock()
			}
		})
	}
	all.Wait()
	slices.SortFunc(found, func(a, b *Failure) int { return cmp.Compare(a.Seed, b.Seed) })
	return found
}

func play(lines []string) error {
	scenario := &sim.Scenario{Name: "chaos", Commands: make([]sim.Command, len(lines))}
	for i, line := range lines {
		scenario.Commands[i] = sim.MustParse(line)
		scenario.Commands[i].Line = i + 1
	}
	if err := scenario.Check(); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	result := make(chan error, 1)
	go func() {
		_, err := scenario.Play(sim.Options{NewJudge: NewJudge})
		result <- err
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(realLimit):
		stacks := make([]byte, 1<<20)
		return fmt.Errorf("%w after %v of real time:\n%s", errStuck, realLimit, stacks[:runtime.Stack(stacks, true)])
	}
}

// Shrink removes lines, and simplifies those left, for as long as the scenario still fails in the same way.
func (f *Failure) Shrink() {
	if errors.Is(f.Err, errStuck) {
		return
	}
	deadline := time.Now().Add(shrinkLimit)
	var at *sim.LineError
	adopt := func(lines []string, err error) {
		if f.Lines, f.Err = lines, err; errors.As(err, &at) {
			f.Lines = lines[:at.Line]
		}
	}
	adoptIfFailing := func(lines []string) {
		for try := 0; try < tries && keepsItinerary(lines) && time.Now().Before(deadline); try++ {
			if err := play(lines); errors.Is(err, errMalformed) {
				return
			} else if err != nil && gist(err) == gist(f.Err) {
				adopt(lines, err)
				return
			}
		}
	}
	adopt(f.Lines, f.Err)
	for size := len(f.Lines) / 2; size > 0; {
		before := len(f.Lines)
		// The first line calls in the judge.
		for end := len(f.Lines) - 1; end-size >= 1; end = min(end-size, len(f.Lines)-1) {
			adoptIfFailing(slices.Concat(f.Lines[:end-size], f.Lines[end:]))
		}
		if size > 1 || len(f.Lines) == before {
			size /= 2
		}
	}
	for i := 0; i < len(f.Lines); i++ {
		if rest, isAsync := strings.CutPrefix(f.Lines[i], "async "); isAsync {
			adoptIfFailing(slices.Concat(f.Lines[:i], []string{"try " + rest}, f.Lines[i+1:]))
		}
	}
}

var particulars = regexp.MustCompile(`^chaos:\d+:( [\w ]+:)?|"[^"]*"|\{.*|\d`)

// gist returns the first words of a failure, without its command, quotes and values. Without
// comparing those, shrinking would stray to a scenario that merely makes no sense.
func gist(err error) string {
	words := strings.Fields(particulars.ReplaceAllString(err.Error(), ""))
	return strings.Join(words[:min(len(words), 3)], " ")
}

// Scenario returns the text of a file that replays the failure.
func (f *Failure) Scenario() string {
	cause := f.Err
	var at *sim.LineError
	if errors.As(cause, &at) {
		cause = at.Err
	}
	summary, _, _ := strings.Cut(cause.Error(), "\n")
	// At the end, so that the lines keep the numbers that the message gives.
	return fmt.Sprintf("%s\n\n# Chaos seed %d: %s\n", strings.Join(f.Lines, "\n"), f.Seed, summary)
}
