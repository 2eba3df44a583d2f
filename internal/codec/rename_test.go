package codec_test

import (
	"reflect"
	"testing"

	"github.com/savepoint-runtime/savepoint/internal/codec"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

func TestAWasTagMayNotNameALiveField(t *testing.T) {
	_, err := codec.Compile(reflect.TypeFor[struct {
		Silver int `savepoint:"Silver,was=Gold"`
		Gold   int
	}]())
	fails(t, err, errs.InvalidInput, "another stored name")

	type mended struct {
		Silver int `savepoint:"Silver,was=Gold"`
		Gold   int `savepoint:"Gold2"`
	}
	same(t, reshaped[mended](t, struct{ Gold int }{500}), mended{Silver: 500})
}

func TestWhatWasEarnedDuringARollbackReplacesACarriedZero(t *testing.T) {
	type older struct {
		Level, Coins, Best int
		Body               Vitals
	}
	type newer struct {
		Level int
		Gold  int    `savepoint:"Gold,was=Coins"`
		Best  int    `json:"best_score"`
		Frame Vitals `savepoint:"Frame,was=Body"`
	}
	same(t, viaOlder(t, newer{Level: 1}, func(o *older) { *o = older{1, 500, 7, Vitals{3}} }), newer{1, 500, 7, Vitals{3}})
}

func TestACarriedValueOutlastsTheOldNameThatARollbackStartedAfresh(t *testing.T) {
	type newer struct {
		A    int
		Gold int `savepoint:"Gold,was=Old"`
	}
	now, older := plain[newer](t), plain[kept[int]](t)
	older.reader.Lenient = true
	older.load(now.save(&newer{1, 150}))
	same(t, *now.load(older.save(&kept[int]{1, 7})), newer{1, 150})
	same(t, now.reader.Unplaced, codec.Unplaced{Fields: []string{"Old"}, NeedsHistory: true})
}

func TestAZeroLooksRenamedIfTheNewFieldHasADefault(t *testing.T) {
	_, err := buildOf[added[int]](t, defaults(&added[int]{New: 3})).tryLoad(plain[kept[int]](t).save(&kept[int]{A: 1}))
	fails(t, err, errs.MigrationFailed, "New,was=Old")
	_, err = buildOf[added[Body]](t, defaults(&Body{HP: 3})).tryLoad(plain[kept[Body]](t).save(&kept[Body]{A: 1}))
	fails(t, err, errs.MigrationFailed, "New,was=Old")
}

func TestAFieldThatTwoEmbeddedStructsHaveIsRefusedWithBothNames(t *testing.T) {
	data := plain[Body](t).save(&Body{7, 9})
	_, err := plain[struct {
		*Body
		*Vitals
	}](t).tryLoad(data)
	fails(t, err, errs.MigrationFailed, "Body.HP or Vitals.HP")

	type Mount struct {
		HP int `savepoint:"MountHP"`
	}
	type mended struct {
		*Body
		*Mount
	}
	same(t, *plain[mended](t).load(data), mended{Body: &Body{7, 9}})
}
