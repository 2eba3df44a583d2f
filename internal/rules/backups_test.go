package rules

import (
	"slices"
	"testing"
	"time"
)

func TestBackupsThinToTheNewestAndTheLastOfEachDayAndWeek(t *testing.T) {
	var kept []PastBackup
	monday := time.Date(2030, 1, 7, 0, 30, 0, 0, time.UTC)
	for hour := range 23 * 24 {
		kept = slices.Insert(kept, 0, PastBackup{monday.Add(time.Duration(hour) * time.Hour), true})
		for _, i := range slices.Backward(KeepBackups{Last: 2, Days: 3, Weeks: 3}.Spare(kept)) {
			kept = slices.Delete(kept, i, i+1)
		}
	}
	var got []string
	for _, b := range kept {
		got = append(got, b.Time.Format("Mon 2 15h"))
	}
	if want := []string{"Tue 29 23h", "Tue 29 22h", "Mon 28 23h", "Sun 27 23h", "Sun 20 23h"}; !slices.Equal(got, want) {
		t.Errorf("kept %q, want %q", got, want)
	}
}

func TestABackupThatIsNotWholeDisplacesNoneThatIs(t *testing.T) {
	for _, c := range []struct {
		whole []bool
		spare []int
	}{
		{[]bool{false, false, true, false, true, true, false}, []int{5, 6}},
		{[]bool{true, false, false}, nil},
		{[]bool{false, false, false}, nil},
	} {
		var backups []PastBackup
		for _, whole := range c.whole {
			backups = append(backups, PastBackup{Whole: whole})
		}
		if got := (KeepBackups{Last: 2}).Spare(backups); !slices.Equal(got, c.spare) {
			t.Errorf("of %v it removes %v, want %v", c.whole, got, c.spare)
		}
	}
}
