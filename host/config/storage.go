package config

// Storage says where a gateway keeps what it records. None of it can change while the gateway runs.
type Storage struct {
	State    string // this machine's folder: the notes, and unless they are set below, the database and the key
	Database string // a PostgreSQL URL, which may hold a password
	KeyFile  string
	Key      string // the text of a key file, from the environment
}
