package archive

// With small packs, a few records make several.
func init() { packSize = 16 << 10 }
