package seats

// OnceEndIsStored calls then as soon as the home's ledger durably has the end
// of a run, which a failed save left for a retry. If the home is shut first, it
// never does.
func (h *Home) OnceEndIsStored(run uint64, then func()) {
	h.mu.Lock()
	if h.unstoredEnds == nil {
		h.unstoredEnds = map[uint64]func(){}
	}
	h.unstoredEnds[run] = then
	h.mu.Unlock()
	h.ledgerSaved()
}

func (h *Home) ledgerSaved() {
	ledger, ready := h.Ledger.Seat()
	if !ready {
		return
	}
	var due []func()
	h.mu.Lock()
	for run, then := range h.unstoredEnds {
		if ledger.Header().GetRuns()[run].GetEnded() {
			due = append(due, then)
			delete(h.unstoredEnds, run)
		}
	}
	h.mu.Unlock()
	for _, then := range due {
		then()
	}
}
