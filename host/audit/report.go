package audit

import "time"

// A Report is the result of verifying a log.
type Report struct {
	Valid bool `json:"valid"`
	// Events counts the links that are sound, from the oldest that is kept, and Head is the mac of the last of them.
	Events int64  `json:"events"`
	Head   string `json:"head"`
	// Signed is the last event that a checkpoint vouches for, and Pruned the last that retention has deleted.
	Signed   int64     `json:"signed"`
	Pruned   int64     `json:"pruned"`
	Restores []Restore `json:"restores,omitzero"`
	// Restored is the time of the last restore, even if its event has been pruned.
	Restored time.Time `json:"-"`
	// Excused counts the checkpoints that the log does not match, and that are from before then.
	Excused int `json:"excused"`
	// Fault is the first one, if the log is not valid.
	Fault *Fault `json:"fault,omitzero"`
	// Unproven says what even a valid log leaves open.
	Unproven string `json:"unproven"`
}

// A Fault is the first place where a log is not as it was written.
type Fault struct {
	Seq    int64  `json:"seq"`
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

func (f *Fault) Error() string { return f.Reason }

// The kinds of Fault.
const (
	Altered       = "altered"
	Missing       = "missing"
	Misplaced     = "misplaced"
	UnknownKey    = "unknown_key"
	RetiredKey    = "retired_key"
	CutOff        = "cut_off"
	RolledBack    = "rolled_back"
	BadCheckpoint = "bad_checkpoint"
	BadIndex      = "bad_index"
)
