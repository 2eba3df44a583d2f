package suite

import (
	"time"

	"github.com/savepoint-runtime/savepoint/bench/internal/contender"
	"github.com/savepoint-runtime/savepoint/bench/internal/workload"
)

// Estimate guesses how long a row takes on a small server with an SSD, if
// three peers pass the screening and one or two of them the first round.
func (s *Suite) Estimate(w workload.Row) time.Duration {
	fixed, peers := float64(len(s.wanted(contender.Savepoint, w.Reference))), float64(len(s.peers(w)))
	var seconds float64
	if s.screens(w) {
		screened := min(peers, float64(len(w.Peers)+2))
		seconds, peers = screened*trialSeconds(screeningOf(w), 0.5), min(peers, 3)
	}
	trials := fixed + peers + float64(len(s.wanted(w.Usual)))
	if s.Cut > 0 {
		peers = min(peers, 1.5)
	}
	trials += float64(s.Rounds-1) * (fixed + peers)
	return time.Duration((seconds + trials*trialSeconds(w, 1)) * float64(time.Second)).Round(time.Second)
}

// trialSeconds counts a share of the work around the timed span: filling, closing and verifying.
func trialSeconds(w workload.Row, share float64) float64 {
	const perPlayer, perByte, perRow = 50e-6, 10e-9, 5e-6
	around := float64(w.Players) * (perPlayer + perByte*float64(w.Size))
	span := w.Duration.Seconds()
	switch w.Measure {
	case workload.World:
		around, span = float64(w.Players)*perRow, span+2*min(span, 5)
	case workload.WorldRow:
		around, span = float64(w.Players)*perRow, span+2*min(span, 1.3)
	case workload.ScaleRows, workload.AdminWorld:
		around, span = float64(w.Players)*perRow, 0
	case workload.Indexes:
		around, span = 2*around, 4*span
	case workload.Update:
		span /= 4
	case workload.Shutdown, workload.Idle:
		span = min(span, 1.3)
	case workload.Lone:
		span += min(span, 1.3)
	case workload.Join, workload.JoinPlay, workload.AdminCrowd, workload.ScalePlayers:
		span = 0
	case workload.Backups:
		around, span = 3*around, 0
	case workload.DeadServer:
		span = 1.3 * w.Lease.Seconds()
	}
	if w.Postgres {
		span += 2
	}
	return 0.1 + span + share*around
}
