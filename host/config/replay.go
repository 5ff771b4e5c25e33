package config

import (
	"time"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Replay says how calls are recorded for replay. With the zero value they are not.
type Replay struct {
	Keep    time.Duration
	MaxSize int64 // of all that is kept, in bytes
}

type replayTable struct {
	Keep    tomlfile.Field[time.Duration] `toml:"keep"`
	MaxSize text                          `toml:"max_size"`
}

const (
	maxReplayKeep     = 366 * tomlfile.Day
	defaultReplaySize = 256 << 20
)

func (l *loader) setReplay(table tomlfile.Field[replayTable]) {
	t := table.Value
	if !table.Usable() {
		return
	}
	l.Replay = Replay{Keep: t.Keep.Value, MaxSize: defaultReplaySize}
	if !t.Keep.IsSet() {
		l.errs.Addf(table.At, `[replay] does not say how long calls are kept: add keep = "72h", or remove the table to record nothing`)
	} else if t.Keep.Value < time.Second || t.Keep.Value > maxReplayKeep {
		l.errs.Addf(t.Keep.At, `"keep" is not from "1s" to "366d": give a time such as "72h", or remove the table to record nothing`)
	}
	if t.MaxSize.IsSet() {
		if l.Replay.MaxSize = int64(parseSize(t.MaxSize.Value)); l.Replay.MaxSize < 4<<20 {
			l.errs.Addf(t.MaxSize.At, `"max_size" is not a size of 4MiB or more: give a whole number of KiB, MiB or GiB, such as "256MiB"`)
		}
	}
}
