package acceptance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
	"github.com/savepoint-runtime/savepoint/internal/harness/pgtest"
	"github.com/savepoint-runtime/savepoint/internal/harness/rig"
	"github.com/savepoint-runtime/savepoint/internal/vfs"
	"github.com/savepoint-runtime/savepoint/storage"
	"github.com/savepoint-runtime/savepoint/storage/folder"
	"github.com/savepoint-runtime/savepoint/storage/postgres"
)

var nickname = savepoint.NewUnique("nickname")

// owns checks who has a nickname: with "", nobody.
func (f *fixture) owns(account, value string) {
	f.Helper()
	owner, err := nickname.Owner(f.Context(), f.Runtime, value)
	if owner != account || (account == "") != errors.Is(err, savepoint.ErrNotFound) {
		f.Fatalf("%q belongs to %q, %v; want %q", value, owner, err, account)
	}
}

func TestAUniqueValueHasOneOwnerWhateverItsCaseOrNormalisation(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(nickname.Claim(f.Runtime, "ann", "Zoë Strauß"))
		for _, same := range []string{"zoë strauß", "ZOE\u0308 STRAUSS", "Ｚoë Strauß"} {
			f.fails(nickname.Claim(f.Runtime, "bob", same), savepoint.ErrInUse)
			f.owns("ann", same)
		}
		f.done(savepoint.NewUnique("clan").Claim(f.Runtime, "bob", "Zoë Strauß"))
		f.done(nickname.Claim(f.Runtime, "ann", "ZOË STRAUSS"))
		value, err := nickname.Of(f.Context(), f.Runtime, "ann")
		mustMatch(f, fmt.Sprint(value, " ", err), "ZOË STRAUSS <nil>")
		_, err = nickname.Of(f.Context(), f.Runtime, "bob")
		f.is(err, savepoint.ErrNotFound)

		f.done(nickname.Claim(f.Runtime, "cy", "Ꭰx"))
		f.owns("cy", "ꭰx")
		f.done(nickname.Claim(f.Runtime, "cy", "Işık"))
		f.owns("", "IŞIK")

		f.done(nickname.Claim(f.Runtime, "bob", "Bob"))
		f.fails(nickname.Claim(f.Runtime, "ann", "bob"), savepoint.ErrInUse)
		f.owns("ann", "Zoë Strauß")
		for _, bad := range []string{"", "\xff", strings.Repeat("x", 257)} {
			f.fails(nickname.Claim(f.Runtime, "ann", bad), savepoint.ErrInvalidInput)
		}
		f.fails(savepoint.NewUnique("two words").Claim(f.Runtime, "ann", "x"), savepoint.ErrInvalidInput)
	})
}

func TestAUniqueValueFollowsARekeyAndIsFreedByAClaimOrAnEraseButNotBroughtBackByARestore(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		ann := f.fundedAccount("ann", 1)
		f.done(nickname.Claim(f.Runtime, "ann", "First"))
		f.done(ann.Reset())
		f.done(nickname.Claim(f.Runtime, "ann", "Second"))
		f.done(nickname.Claim(f.Runtime, "bob", "first"))
		versions, err := ann.History(f.Context())
		f.ok(err)
		mustMatch(f, len(versions), 1)
		f.done(ann.Restore(versions[0].ID))
		f.owns("bob", "First")
		f.owns("ann", "Second")

		ann.Leave()
		nickname.Claim(f.Runtime, "cy", "Unsaved")
		f.fails(f.Runtime.Rekey("ann", "cy"), savepoint.ErrInUse)
		f.owns("cy", "Unsaved")
		f.Runtime.Erase("cy")
		f.done(f.Runtime.Rekey("ann", "cy"))
		f.Kill()
		f.open()
		f.owns("cy", "Second")
		f.owns("", "Unsaved")
		nickname.Claim(f.Runtime, "cy", "Third")
		f.done(f.Runtime.Erase("cy"))
		f.owns("", "Second")
		f.owns("", "Third")
		for _, path := range f.files("") {
			if data, _ := f.Disk.Get(path); bytes.Contains(data, []byte("id_cy")) || bytes.Contains(data, []byte("Third")) {
				f.Errorf("%s still tells of the erased account", path)
			}
		}
	})
}

func TestRekeyMovesTheNameAndLettersOfAGuestWithNoProfile(t *testing.T) {
	onBothStores(t, serverConfig(), func(f *fixture) {
		f.done(nickname.Claim(f.Runtime, "guest", "Zoë"))
		f.done(goldMail.Send(f.Runtime, "guest", 10))
		f.done(f.Runtime.Rekey("guest", "ann"))
		f.owns("ann", "Zoë")
		f.has(f.account("ann"), 10)
		f.fails(f.Runtime.Rekey("guest", "bob"), savepoint.ErrNotFound)
	})
}

func TestOfManyClaimsAcrossAFleetOneWins(t *testing.T) {
	t.Parallel()
	url := pgtest.Database(t)
	servers := []*fixture{serverOn(t, url, serverConfig(), 0), serverOn(t, url, serverConfig(), 0)}
	for round := range 5 {
		value := fmt.Sprint("Prize ", round)
		var claims []*savepoint.Op
		for i := range 8 {
			claims = append(claims, nickname.Claim(servers[i%2].Runtime, fmt.Sprint("p", i), value))
		}
		var winners []string
		for i, claim := range claims {
			if err := servers[0].wait(claim); err == nil {
				winners = append(winners, fmt.Sprint("p", i))
			} else {
				servers[0].is(err, savepoint.ErrInUse)
			}
		}
		mustMatch(servers[0], len(winners), 1)
		servers[1].owns(winners[0], value)
	}
}

func TestACopyCarriesIndexesAndUniqueValuesWithoutTheGame(t *testing.T) {
	t.Parallel()
	f := serverOn(t, pgtest.Database(t), serverConfig(), 0)
	f.fundedAccount("built", 1)
	f.restartWith(richest)
	f.topComesTo(richest, "{built 1}")
	f.fundedAccount("saved", 2)
	f.done(nickname.Claim(f.Runtime, "saved", "Ann"))
	// Its function would give the test away, if an entry had to be worked out again.
	carried := savepoint.NewIndex("richest", func(*savepoint.State) (int, bool) { return -1, true })
	url := pgtest.Database(t)
	for _, newStore := range []func() storage.Store{
		func() storage.Store { return folder.New("copy") },
		func() storage.Store { return postgres.New(url) },
	} {
		f.ok(f.Runtime.Backup(vfs.With(f.Context(), f.Disk), newStore()))
		f.Configure = func(c *savepoint.Config) { c.Storage = newStore() }
		f.restartWith(carried)
		f.top(carried, "{saved 2} {built 1}")
		f.owns("saved", "ann")
	}
}

func TestDumpAccountGivesAllThatIsHeldForOneAccount(t *testing.T) {
	onBothStores(t, indexedConfig(richest), func(f *fixture) {
		f.fundedAccount("bob", 9)
		ann := f.fundedAccount("ann", 5)
		f.done(ann.Reset())
		f.give(ann, 7)
		f.done(ann.Leave())
		f.done(goldMail.Send(f.Runtime, "ann", 100))
		f.done(nickname.Claim(f.Runtime, "ann", "Annie"))
		f.top(richest, "{bob 9} {ann 7}")
		var out bytes.Buffer
		f.ok(f.Runtime.DumpAccount(f.Context(), "ann", &out))
		var got []string
		for text := range strings.Lines(out.String()) {
			var line struct {
				Kind                    string
				Parts, Indexes, Uniques map[string]json.RawMessage
			}
			f.ok(json.Unmarshal([]byte(text), &line))
			got = append(got, fmt.Sprintf("%s %s%s%s", line.Kind, line.Parts["gold"], line.Indexes["richest"], line.Uniques["nickname"]))
		}
		slices.Sort(got)
		mustMatch(f, got, []string{"account 7", "entries 7", "letter 100", `uniques "Annie"`, "version 5"})
		f.is(f.Runtime.DumpAccount(f.Context(), "nobody", &out), savepoint.ErrNotFound)
	})
}

func TestAfterABackupIsCopiedOverOfGivesNoValueThatOwnerDoesNot(t *testing.T) {
	runUnopened(t, serverConfig(), func(f *fixture) {
		f.open()
		f.done(nickname.Claim(f.Runtime, "ann", "Zoe"))
		f.close()
		backup := rig.Backup(f.Disk)
		f.open()
		f.done(nickname.Claim(f.Runtime, "ann", "Max"))
		f.done(nickname.Claim(f.Runtime, "bob", "Zoe"))
		f.close()
		backup.CopyOver(f.Disk)
		f.open()
		for _, account := range []string{"ann", "bob"} {
			if value, err := nickname.Of(f.Context(), f.Runtime, account); err == nil {
				f.owns(account, value)
			} else {
				f.is(err, savepoint.ErrNotFound)
			}
		}
	})
}
