package rules

import "time"

// KeepBackups says how many backups thinning leaves.
type KeepBackups struct {
	// Last counts the newest. Days and Weeks count those that have a backup, of
	// which the last is kept. So a pause in backups, or a clock that leaps, removes nothing.
	Last, Days, Weeks int
}

// DefaultKeepBackups holds at most 46 backups.
var DefaultKeepBackups = KeepBackups{Last: 24, Days: 14, Weeks: 8}

// PastBackup is what thinning knows of a backup.
type PastBackup struct {
	Time time.Time
	// Whole says that none of its objects is known to be missing or damaged.
	Whole bool
}

// Spare returns the positions of the backups to remove, among some that are newest
// first. One that is not whole takes no other's place, and may yet be salvaged,
// so it stays until it is older than all the whole ones that do.
func (k KeepBackups) Spare(backups []PastBackup) (spare []int) {
	days, weeks := map[time.Time]bool{}, map[time.Time]bool{}
	// Go counts these from a Monday's midnight in UTC.
	isLastOf := func(seen map[time.Time]bool, most int, period time.Time) bool {
		if seen[period] || len(seen) >= most {
			return false
		}
		seen[period] = true
		return true
	}
	kept, whole, oldestKept := make([]bool, len(backups)), 0, 0
	for i, b := range backups {
		if !b.Whole {
			continue
		}
		whole++
		ofDay := isLastOf(days, k.Days, b.Time.UTC().Truncate(24*time.Hour))
		ofWeek := isLastOf(weeks, k.Weeks, b.Time.UTC().Truncate(7*24*time.Hour))
		if whole <= max(k.Last, 1) || ofDay || ofWeek {
			kept[i], oldestKept = true, i
		}
	}
	for i, b := range backups {
		if b.Whole && !kept[i] || !b.Whole && i > oldestKept && whole >= max(k.Last, 1) {
			spare = append(spare, i)
		}
	}
	return spare
}
