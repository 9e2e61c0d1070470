package main

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/yonder-hpc/yonder/internal/dist"
)

// A progress shows rank 0's time loops on a terminal, and otherwise nothing.
type progress struct {
	terminal *os.File
	bar      *progressbar.ProgressBar
	done     int
}

func newProgress(team dist.Team, w io.Writer) *progress {
	if f, ok := w.(*os.File); ok && team.ID() == 0 && term.IsTerminal(int(f.Fd())) {
		return &progress{terminal: f}
	}
	return &progress{}
}

func (p *progress) show(done, total int) {
	if p.terminal == nil {
		return
	}
	if p.bar == nil || done != p.done+1 {
		if p.clear(); total == 0 {
			total = -1 // a spinner
		}
		p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(p.terminal), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("steps"),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionClearOnFinish())
	}
	p.done = done
	_ = p.bar.Set(done) // a failure to draw does not stop the run
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
