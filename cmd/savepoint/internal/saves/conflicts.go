package saves

import (
	"context"
	"time"
)

// Side is a side of a conflict.
type Side struct {
	Place
	ID         string    `json:"id"`
	Machine    string    `json:"machine"`
	InUse      bool      `json:"inUse"`
	Incomplete bool      `json:"incomplete,omitempty"`
	RunEnded   bool      `json:"runEnded,omitempty"`
	SavedAt    time.Time `json:"savedAt,omitzero"`
	PlayTime   string    `json:"playTime"`
	Level      string    `json:"level,omitempty"`
	Location   string    `json:"location,omitempty"`
	Records    []string  `json:"records"`
}

// Sides returns the sides of the store's conflict, if it has one.
func (s *Store) Sides(ctx context.Context) (sides []Side, err error) {
	found, err := s.Look(ctx)
	for _, side := range found {
		slot := side.Newest.Header.GetSlot()
		described := Side{
			Place: s.Place, ID: side.ID, Machine: side.Machine, InUse: side.InUse, Incomplete: side.Incomplete, SavedAt: side.SavedAt,
			PlayTime: time.Duration(slot.GetPlayTime()).Round(time.Second).String(), Level: slot.GetLevel(), Location: slot.GetLocation(), RunEnded: side.RunEnded,
		}
		for _, r := range side.Records {
			described.Records = append(described.Records, r.Kind.String()+":"+r.Key)
		}
		sides = append(sides, described)
	}
	return sides, err
}
