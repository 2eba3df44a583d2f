package names_test

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/savepoint-runtime/savepoint/internal/names"
)

func TestSafeNamesAreSafeAndDistinct(t *testing.T) {
	safe := regexp.MustCompile(`^[a-z0-9_-]{1,57}$`)
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("aA-_:"))))
	rapid.Check(t, func(t *rapid.T) {
		a := text.Draw(t, "a")
		b := rapid.OneOf(text, rapid.Just(names.Safe(a))).Draw(t, "b")
		if !safe.MatchString(names.Safe(a)) || (a == b) != (names.Safe(a) == names.Safe(b)) {
			t.Fatalf("%q and %q became %q and %q", a, b, names.Safe(a), names.Safe(b))
		}
	})
}

func TestASlotsStemLeadsBackToIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := names.Slot(rapid.StringN(1, 128, -1).Draw(t, "name"))
		if stem, ok := names.SlotStem(key); !ok || names.Slot(stem) != key {
			t.Fatalf("%v has the stem %q, which leads to %v", key, stem, names.Slot(stem))
		}
	})
}

func TestAPrefixCannotPassForAnothersRecords(t *testing.T) {
	for prefix, ok := range map[string]bool{"My_Game": true, "a_slots": true, "a_slot": false, "a_profile_id": false, "a.b": false, "": false} {
		if _, err := names.Namespace(prefix, ""); (err == nil) != ok {
			t.Errorf("%q: %v", prefix, err)
		}
	}
}
