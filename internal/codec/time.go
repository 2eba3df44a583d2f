package codec

import (
	"sync"
	"time"
)

// moment is all that is saved of a time.Time.
type moment struct {
	seconds, nanos, offset int64
	zone                   string
	// fixed tells a time.FixedZone("CET", …) from the zone of that name.
	fixed bool
}

// The keys of a stored time, encoded. The first two are those of RFC 9581.
const (
	keySeconds = "\x01"
	keyNanos   = "\x28" // -9
	keyOffset  = "\x66offset"
	keyZone    = "\x64zone"
	keyFixed   = "\x65fixed"
)

func momentOf(t time.Time) moment {
	abbreviation, offset := t.Zone()
	m := moment{seconds: t.Unix(), nanos: int64(t.Nanosecond()), offset: int64(offset), zone: t.Location().String()}
	if t.Location() == time.Local {
		m.zone = "Local" // whatever TZ calls it
	} else if abbreviation == m.zone && !m.inUTC() {
		start, end := t.ZoneBounds()
		m.fixed = start.IsZero() && end.IsZero() && findZone(m.zone) != nil
	}
	return m
}

func (m moment) inUTC() bool { return m.zone == "UTC" && m.offset == 0 }

func (m moment) appendTo(out []byte) []byte {
	entries := 4
	if m.inUTC() {
		entries = 2
	} else if m.fixed {
		entries = 5
	}
	out = AppendMapHead(appendHead(out, majorTag, tagTime), entries)
	out = appendInt(append(out, keySeconds...), m.seconds)
	out = appendInt(append(out, keyNanos...), m.nanos)
	if m.inUTC() {
		return out
	}
	out = AppendString(append(out, keyZone...), m.zone)
	if m.fixed {
		out = append(append(out, keyFixed...), itemTrue)
	}
	return appendInt(append(out, keyOffset...), m.offset)
}

// moment reads what follows a time's tag.
func (r *reader) moment() (moment, *fault) {
	m := moment{zone: "UTC"}
	entries, err := r.head()
	if err != nil || entries.major() != majorMap {
		return m, malformed()
	}
	for range entries.n {
		key, err := r.skip(0)
		if err != nil {
			return m, err
		}
		value, err := r.head()
		if err != nil {
			return m, err
		}
		n, isInt := value.int64()
		switch key := string(key); {
		case key == keySeconds && isInt:
			m.seconds = n
		case key == keyNanos && isInt:
			m.nanos = n
		case key == keyOffset && isInt:
			m.offset = n
		case key == keyZone && value.isString():
			m.zone = string(r.take(value))
		case key == keyFixed && value.first == itemTrue:
			m.fixed = true
		default:
			return m, malformed()
		}
	}
	return m, nil
}

// time restores the zone's rules where this machine has them and they agree
// with the stored offset. The instant and the offset always come back.
func (m moment) time() time.Time {
	t := time.Unix(m.seconds, m.nanos)
	if m.inUTC() {
		return t.UTC()
	}
	if zone := findZone(m.zone); zone != nil && !m.fixed {
		if _, offset := t.In(zone).Zone(); int64(offset) == m.offset {
			return t.In(zone)
		}
	}
	return t.In(time.FixedZone(m.zone, int(m.offset)))
}

// zones remembers look-ups, failed ones too. Its bound, well above the number
// of real zones, also bounds the file reads that made-up names can cause.
var zones = struct {
	sync.Mutex
	byName map[string]*time.Location
}{byName: map[string]*time.Location{}}

const maxZones, maxZoneName = 4096, 64

func findZone(name string) *time.Location {
	if name == "Local" {
		return time.Local
	}
	if name == "" || len(name) > maxZoneName {
		return nil
	}
	zones.Lock()
	defer zones.Unlock()
	zone, known := zones.byName[name]
	if !known && len(zones.byName) < maxZones {
		zone, _ = time.LoadLocation(name) // nil if unknown here
		zones.byName[name] = zone
	}
	return zone
}
