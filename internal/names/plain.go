package names

// isPlain is a table, since a hash's mix of letters and digits defeats a processor's
// guesses at comparisons, and each save checks its key.
var isPlain = func() (table [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyz0123456789_-") {
		table[c] = true
	}
	return table
}()

// IsPlain reports whether text is 1 to limit of the characters that a storage.Key may have.
func IsPlain(text string, limit int) bool {
	for _, c := range []byte(text) {
		if !isPlain[c] {
			return false
		}
	}
	return text != "" && len(text) <= limit
}
