package menu

import (
	"bytes"
	"cmp"
	"context"
	"image"
	_ "image/jpeg" // for thumbnails
	_ "image/png"  // for thumbnails
	"strings"

	"github.com/savepoint-runtime/savepoint"
)

// This file reads what a slot screen lists. All of it runs behind the frames.

type listing struct {
	// owner is a profile's key, or "" where profiles share their slots.
	owner, ownerName string
	slots            []slot
}

type slot struct {
	savepoint.SlotInfo
	picture image.Image
	// own says that a save to its name replaces it.
	own bool
	// orphan says that its named profile has been deleted.
	orphan bool
}

// id reaches this very slot, even where another profile has one of its name.
func (s slot) id() string { return cmp.Or(s.ID, s.Name) }

func (s slot) byHand() bool {
	return s.Kind == savepoint.SlotManual || s.Kind == savepoint.SlotImported
}

// owner returns the key of the profile whose slots this screen acts on just now.
func (s *slotScreen) owner(ctx context.Context) (string, error) {
	owners, err := s.Game().SlotOwners(ctx)
	if s.saves {
		return owners.Save, err
	}
	return owners.Load, err
}

// list gives the owner's slots, and those that nobody could reach otherwise.
func (s *slotScreen) list(ctx context.Context) (listing, error) {
	owner, err := s.owner(ctx)
	if err != nil {
		return listing{}, err
	}
	names := s.profileNames(ctx)
	found := listing{owner: owner, ownerName: names[owner]}
	all, err := s.Game().Slots(ctx)
	for _, info := range all {
		listed := slot{SlotInfo: info, own: info.ID == "" || info.ProfileKey == owner}
		if _, exists := names[info.ProfileKey]; names != nil && !exists && !s.saves {
			listed.orphan = strings.HasPrefix(info.ProfileKey, namedKeyPrefix)
		}
		if !listed.own && !listed.orphan && info.ProfileKey != "" {
			continue
		}
		if info.HasThumbnail {
			data, _ := s.Game().Thumbnail(ctx, listed.id()) // it is listed without its picture, then
			listed.picture = decode(data)
		}
		found.slots = append(found.slots, listed)
	}
	return found, err
}

// namedKeyPrefix tells a named profile's key from a guest's, which is in no list of profiles.
const namedKeyPrefix = "profile_"

// profileNames returns the primary user's named profiles by key, or nil if there is no such list to be had.
func (m *Menus) profileNames(ctx context.Context) map[string]string {
	if m.config.ProfileKeys != savepoint.ByName {
		return nil
	}
	place := 0
	if m.config.Platform != nil {
		place = m.config.Platform.PrimaryPlace()
	}
	profiles, err := m.Profiles(place).List(ctx)
	if err != nil {
		return nil
	}
	names := map[string]string{}
	for _, profile := range profiles {
		names[profile.Key] = profile.Name
	}
	return names
}

// decode returns nil for a picture that is unreadable, or too large to be a
// thumbnail: a save may have come from anybody.
func decode(data []byte) image.Image {
	const longestSide = 2048
	size, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || min(size.Width, size.Height) < 1 || max(size.Width, size.Height) > longestSide {
		return nil
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil
	}
	return picture
}
