package console

import (
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// bar is the progress bar that is showing, if any.
type bar struct{ showing *progressbar.ProgressBar }

// Progress shows a bar on standard error, if that is a terminal, until the next
// output. With negative steps it shows a spinner.
func (c *Console) Progress(stage string, steps int) (step func()) {
	if c.bar.end(); steps == 0 || !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}
	}
	options := []progressbar.Option{
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetDescription(stage),
		progressbar.OptionThrottle(100 * time.Millisecond), progressbar.OptionClearOnFinish(),
	}
	if steps > 0 {
		options = append(options, progressbar.OptionShowCount())
	}
	showing := progressbar.NewOptions(steps, options...)
	c.bar.showing = showing
	return func() { _ = showing.Add(1) }
}

func (b *bar) end() {
	if b.showing != nil {
		_ = b.showing.Finish()
		b.showing = nil
	}
}
