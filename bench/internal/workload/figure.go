package workload

// Figure names something that a trial measures.
type Figure string

// The figures. Their names are the keys of the JSON results.
const (
	Rate        Figure = "saves_per_s"
	ClosedRate  Figure = "saves_per_s_with_close"
	Span        Figure = "span_ms"
	SpanClosed  Figure = "span_with_close_ms"
	SpanOpened  Figure = "span_with_open_ms"
	SpanRestart Figure = "span_with_close_and_open_ms"
	P50         Figure = "p50_ms"
	P99         Figure = "p99_ms"
	CloseTime   Figure = "close_ms"
	CPU         Figure = "cpu_us_per_op"
	Written     Figure = "written_kib_per_op"
	DiskWritten Figure = "disk_kib_per_op"
	WAL         Figure = "wal_kib_per_op"
	PeakMemory  Figure = "peak_memory_mib"
	Samples     Figure = "samples"
	TickSaving  Figure = "tick_saving_p99_ms"
	TickQuiet   Figure = "tick_quiet_p99_ms"
	TickPlain   Figure = "tick_plain_p99_ms"
	WholeEncode Figure = "whole_encode_ms"
	WorldSaves  Figure = "world_saves"
	TickOfWhole Figure = "tick_over_encode"
	TickOfQuiet Figure = "tick_over_quiet"
	TickOfPlain Figure = "tick_over_plain"
	RowGrowth   Figure = "row_save_growth"
	UpdateTime  Figure = "update_ns"
	UpdateAlloc Figure = "update_allocations"
	IdleBytes   Figure = "idle_bytes"
	HeapSlope   Figure = "heap_per_data"
	PeakSlope   Figure = "peak_per_data"
	SaveGrowth  Figure = "save_growth"
	LoadGrowth  Figure = "load_growth"
	CloseGrowth Figure = "close_growth"
	OpenGrowth  Figure = "open_growth"
	SlotsGrowth Figure = "slots_growth"
	OpenTime    Figure = "open_ms"
	SlotsTime   Figure = "slots_ms"
	PastLease   Figure = "past_lease_ms"
	Deposits    Figure = "deposits_per_s"
	LeastShare  Figure = "least_share_percent"
	Longest     Figure = "longest_ms"

	SlowestPage  Figure = "slowest_page_ms"
	SlowestAgain Figure = "slowest_page_again_ms"

	TopTime        Figure = "top_p99_ms"
	LookUpTime     Figure = "look_up_p99_ms"
	RankTime       Figure = "rank_p99_ms"
	RankAfterSaves Figure = "rank_after_saves_p99_ms"
	FirstAnswer    Figure = "first_answer_ms"
	CrashAnswer    Figure = "first_answer_after_crash_ms"
	EntryBytes     Figure = "bytes_per_entry"
	PlainRate      Figure = "saves_per_s_without_indexes"
	PeerRate       Figure = "peer_saves_per_s"
	RateOfPlain    Figure = "saves_over_without_indexes"
	RateOfPeer     Figure = "saves_over_peer"
)

// Figures has every figure and its label, in the order of the tables.
var Figures = []struct {
	Figure
	Label string
}{
	{Rate, "Saves/s"}, {ClosedRate, "Saves/s with Close"},
	{Deposits, "Deposits/s"}, {LeastShare, "Share of the server with the fewest, %"},
	{Span, "Time, ms"}, {SpanClosed, "With Close, ms"}, {SpanOpened, "With Open, ms"}, {SpanRestart, "With Close and the next Open, ms"},
	{P50, "p50, ms"}, {P99, "p99, ms"}, {Longest, "Longest, ms"}, {CloseTime, "Close, ms"},
	{CPU, "CPU, µs each"}, {Written, "Written, KiB each"}, {DiskWritten, "To the disk, KiB each"}, {WAL, "WAL, KiB each"}, {PeakMemory, "Peak memory, MiB"},
	{TickSaving, "Tick p99 while saving, ms"}, {TickQuiet, "Tick p99 with no save, ms"}, {TickPlain, "Tick p99 of a plain Go map, ms"},
	{WholeEncode, "Encoding the whole world, ms"}, {WorldSaves, "Saves during the ticks"},
	{TickOfWhole, "Tick p99 ÷ whole encoding"}, {TickOfQuiet, "Tick p99 ÷ that with no save"}, {TickOfPlain, "Tick p99 ÷ the plain map's"},
	{RowGrowth, "Time of a save, ÷ that at a fiftieth of the size"},
	{UpdateTime, "Update, ns"}, {UpdateAlloc, "Allocations per Update"},
	{IdleBytes, "Bytes per idle player beyond its data"},
	{HeapSlope, "Live heap per added byte of data"}, {PeakSlope, "Peak memory per added byte of data"},
	{SaveGrowth, "Time to save, ÷ a tenth's"}, {LoadGrowth, "Time to load, ÷ a tenth's"},
	{CloseGrowth, "Time to close, ÷ a tenth's"},
	{OpenTime, "Open, ms"}, {OpenGrowth, "Open, ÷ a tenth's"},
	{SlotsTime, "Slot list, ms"}, {SlotsGrowth, "Slot list, ÷ a tenth's"},
	{BackupTime, "First backup, ms"}, {BackupMemory, "Its peak memory, MiB"},
	{NextBackupTime, "Backup after 1% have changed, ms"}, {NextBackupMemory, "Its peak memory, MiB"},
	{NextBackupShare, "Its time, % of the first's"}, {NextBackupUpload, "Its upload, % of the first's"},
	{RecoveryTime, "Recovery, ms"}, {RecoveryMemory, "Its peak memory, MiB"},
	{TopTime, "Top 100, p99, ms"}, {LookUpTime, "Look-up by value, p99, ms"}, {RankTime, "Rank, p99, ms"}, {RankAfterSaves, "Rank just after the saves, p99, ms"},
	{FirstAnswer, "Open and a first answer, ms"}, {CrashAnswer, "The same after a crash, ms"}, {EntryBytes, "Bytes of memory per account and index"},
	{PlainRate, "Saves/s with no indexes"}, {RateOfPlain, "Saves/s ÷ those with no indexes"},
	{PeerRate, "Saves/s of Pebble or an upsert, with an index"}, {RateOfPeer, "Saves/s ÷ that peer's"},
	{SlowestPage, "Slowest page, ms"}, {SlowestAgain, "Slowest page when asked for again, ms"},
	{PastLease, "Last player free after the lease, ms"}, {Samples, "Samples"},
}

// Lead returns how many times better a value of the figure is than another.
func (f Figure) Lead(value, other float64) float64 {
	if f == Rate || f == ClosedRate {
		return value / other
	}
	return other / value
}

// Label returns what the tables call the figure.
func (f Figure) Label() string {
	for _, known := range Figures {
		if known.Figure == f {
			return known.Label
		}
	}
	return string(f)
}
