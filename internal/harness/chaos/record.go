package chaos

import (
	"fmt"
	"slices"

	"github.com/savepoint-runtime/savepoint/internal/harness/sim"
)

// record is all that a profile, world or the settings has ever held, and how
// much of it has been promised.
type record struct {
	id
	versions []version
	// durable is the oldest version that a crash may leave, and shown the
	// oldest that the game may be shown now.
	durable, shown int
	// rebooted says that what is shown next has come from the disk.
	rebooted bool
	// hearsay, unless 0, is a version that was loaded and may not be durable.
	hearsay int
	// drops counts the times that unsaved changes may have been dropped.
	drops   int
	letters []*letter
	// damaged lets any version come back, or none. It ends at the next load,
	// unless the record may have been in memory when its file was spoiled.
	damaged, damagedLive bool
	// mending says that a reset or the like may show a state that is not stored yet.
	mending bool
	// halfErased says that an erase has failed, and may land until the next save.
	halfErased bool
}

// id names a record. person is "" in the storage that belongs to nobody.
type id struct{ person, name string }

func (i id) String() string {
	if i.person == "" {
		return i.name
	}
	return i.person + "'s " + i.name
}

type version struct {
	values sim.Values // without mail
	// fresh says that it does not build on the one before, as after a reset.
	fresh bool
	// restored stands for any earlier version, until it is seen.
	restored     bool
	secured      bool
	lost         bool
	togetherWith []mark
}

// mark is one version of one record.
type mark struct {
	*record
	at int
}

func newRecord(id id) *record {
	return &record{id: id, versions: []version{{fresh: true, secured: true}}}
}

func (r *record) now() mark { return mark{r, r.shown} }

func (r *record) add(v version) mark {
	r.versions = append(r.versions, v)
	return mark{r, len(r.versions) - 1}
}

// change follows an Update of what was last seen.
func (r *record) change(item sim.Item, amount int) mark {
	values := r.versions[r.shown].values
	*values.Of(item) += amount
	m := r.add(version{values: values})
	r.shown = m.at
	return m
}

// tie notes that two versions were made in one Update.
func tie(a, b mark) {
	a.versions[a.at].togetherWith = append(a.versions[a.at].togetherWith, b)
	b.versions[b.at].togetherWith = append(b.versions[b.at].togetherWith, a)
}

// drop allows unsaved changes to be gone.
func (r *record) drop() {
	r.shown = r.durable
	r.drops++
}

func (r *record) reboot() {
	if r.halfErased {
		r.add(version{fresh: true})
	}
	r.shown, r.rebooted, r.hearsay, r.mending, r.halfErased = r.durable, true, 0, false, false
}

// secure notes that a version is durable, with all that it builds on or was made with.
func (m mark) secure() error {
	if m.versions[m.at].lost {
		return fmt.Errorf("a group was split: the other side of a change is durable, but %v went without %+v", m.id, m.versions[m.at].values)
	}
	m.halfErased = m.halfErased && m.at <= m.durable
	m.durable, m.shown = max(m.durable, m.at), max(m.shown, m.at)
	for at := m.at; !m.versions[at].secured; at-- {
		v := &m.versions[at]
		if v.lost {
			continue
		}
		v.secured = true
		for _, other := range v.togetherWith {
			if err := other.secure(); err != nil {
				return err
			}
		}
		if v.fresh {
			break
		}
	}
	return nil
}

// lose notes that a version is gone, with all that builds on it or was made with it.
func (m mark) lose() error {
	if m.versions[m.at].lost {
		return nil
	}
	for at := m.at; at < len(m.versions); at++ {
		v := &m.versions[at]
		if v.lost {
			continue
		}
		if v.fresh && at > m.at {
			break
		}
		if v.secured {
			return fmt.Errorf("a group was split: the other side of a change is gone, but %v keeps %+v", m.id, v.values)
		}
		v.lost = true
		for _, other := range v.togetherWith {
			if err := other.lose(); err != nil {
				return err
			}
		}
	}
	return nil
}

// damage takes back every promise about the record and about those tied to it.
func (r *record) damage(live bool) {
	r.damaged, r.damagedLive = true, r.damagedLive || live
	r.waiveMail()
	for at := range r.versions {
		for _, other := range r.versions[at].togetherWith {
			ties := &other.versions[other.at].togetherWith
			*ties = slices.DeleteFunc(*ties, func(m mark) bool { return m.record == r })
		}
		r.versions[at].togetherWith = nil
	}
}

// viewing is what is known as a record is looked at.
type viewing struct {
	settled bool // no mail can be on its way
	synced  bool // what has come from the disk is durable
}

// see checks what the game was shown, and learns from it.
func (r *record) see(got sim.Values, v viewing) error {
	oldest, newest, base, mail := r.explain(got)
	if r.damaged && !r.damagedLive && !r.mending && newest >= 0 {
		r.damaged = false
		defer func() { r.durable = r.shown }()
	}
	if newest < 0 {
		return fmt.Errorf("%v has %+v, but was promised %+v or later, with at most one of each letter", r.id, got, r.versions[r.shown].values)
	}
	for at := newest + 1; at < len(r.versions); at++ {
		if r.versions[at].secured { // only damage undoes these
			r.versions[at].secured, r.versions[at].lost = false, true
		} else if err := (mark{r, at}).lose(); err != nil {
			return err
		}
	}
	stored := r.rebooted && v.synced && !r.mending
	if r.shown, r.durable = oldest, min(r.durable, oldest); stored {
		if err := r.now().secure(); err != nil {
			return err
		}
	}
	if oldest != newest || r.versions[newest].restored {
		r.versions[newest].values, r.versions[newest].restored = base, false
		if r.shown = r.add(version{values: base, fresh: true}).at; stored {
			r.durable = r.shown
		}
	}
	if r.rebooted && !v.synced {
		r.hearsay = r.shown
	}
	r.rebooted = false
	return r.seeMail(mail, v)
}

// explain finds the versions that, with some letters, give got. newest is -1 if none does.
func (r *record) explain(got sim.Values) (oldest, newest int, base sim.Values, mail letterSet) {
	from := r.shown
	if r.damaged {
		from = 0
	}
	oldest, newest = -1, -1
	for at := from; at < len(r.versions); at++ {
		candidates := r.versions[at : at+1]
		if r.versions[at].lost && !r.damaged {
			continue
		} else if r.versions[at].restored {
			candidates = r.versions[:at]
		}
		for _, v := range candidates {
			if letters, found := r.mailBetween(v.values, got); found && !v.restored {
				if newest, base, mail = at, v.values, letters; oldest < 0 {
					oldest = at
				}
			}
		}
	}
	if r.damaged && newest >= 0 {
		r.versions[oldest].lost = false
	}
	return oldest, newest, base, mail
}
