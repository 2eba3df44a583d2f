package history

import (
	"github.com/savepoint-runtime/savepoint/internal/rules"
	"github.com/savepoint-runtime/savepoint/storage"
)

// BeforeRepair is the reason under which a repair keeps damaged bytes.
const BeforeRepair rules.Reason = "repair"

// SetAside puts a damaged copy into the history of the record at key.
func (s *Shelf) SetAside(key storage.Key, damaged storage.Copy) error {
	write, err := s.shelve(key, BeforeRepair, damaged)
	if err != nil {
		return err
	}
	return s.Write(write)
}
