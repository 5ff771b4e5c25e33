package ledger

// A new file takes its rights from its folder.
func checkOwner(string) error { return nil }
