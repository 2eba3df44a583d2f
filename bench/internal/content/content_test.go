package content

import (
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/codec"
)

func TestProfilesHaveTheirStatedSizeAndOnlyTheLastVersionPasses(t *testing.T) {
	for name, c := range map[string]struct {
		kind *Kind
		size int
	}{
		"random": {Random(4099), 4099},
		"files":  {Files([][]byte{make([]byte, 1000)}), 1000},
		"play":   {Play(), 48 << 10},
		"typed":  {Typed(), 4 << 10},
	} {
		t.Run(name, func(t *testing.T) {
			saved, loaded := c.kind.New(), c.kind.New()
			for version := range 20 {
				saved.Change(Step{7, version + 1})
			}
			data, err := saved.Encode(new(codec.Writer), c.kind.All())
			if err != nil {
				t.Fatal(err)
			}
			if len(data) < c.size*95/100 || len(data) > c.size*105/100 {
				t.Errorf("%d bytes, want about %d", len(data), c.size)
			}
			if err := loaded.Decode(data, c.kind.All()); err != nil {
				t.Fatal(err)
			}
			if err := loaded.Check(Step{7, 20}); err != nil {
				t.Error(err)
			}
			for _, wrong := range []Step{{7, 19}, {7, 21}, {8, 20}} {
				if loaded.Check(wrong) == nil {
					t.Errorf("it passes for %v", wrong)
				}
			}
		})
	}
}
