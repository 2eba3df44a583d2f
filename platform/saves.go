package platform

import "github.com/savepoint-runtime/savepoint/storage"

// SaveLister is a Platform that shows players a list of their saves, and asks
// one Answerer to describe them. Its methods are safe from any goroutine.
type SaveLister interface {
	// Answerer returns the answerer last set, or nil.
	Answerer() Answerer
	SetAnswerer(Answerer)
}

// Answerer describes files for a platform's list of saves.
type Answerer interface {
	// Describe reports false for a file that it does not know.
	Describe(SaveFile) (SaveInfo, bool)
}

// SaveFile is a file in a user's storage.
type SaveFile struct {
	// Namespace is that of the store which wrote the file, and Key its record.
	// Any other file has no Namespace, and its name in Key.Name.
	Namespace string
	Key       storage.Key
	// Data is the file's contents, or nil if they cannot be read.
	Data []byte
}

// SaveInfo is an entry in a platform's list of saves.
type SaveInfo struct {
	Title, Subtitle, Detail string
	// Icon names an image, as the platform wants it named.
	Icon string
	// ReservedSize is the space to set aside for the file, in bytes.
	ReservedSize int64
}
