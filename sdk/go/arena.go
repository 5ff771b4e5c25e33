package tollgate

import "unsafe"

// Reads land in the arena, and nothing here frees it: the host's reset after each call does.
// What the init export has read is part of the snapshot, and so stays.
const arenaSize = 1<<20 + 1<<18

var (
	arena [arenaSize + 1]byte // the extra byte gives a full arena an address to pass
	used  int
)

func room() uint32 { return uint32(arenaSize - used) }

// claim takes the arena's next n bytes, with whatever the host wrote there. If they do not fit, they come from the heap.
func claim(n int) (bytes []byte, fits bool) {
	if n > arenaSize-used {
		return make([]byte, n), false
	}
	used += n
	return arena[used-n : used], true
}

// frozen returns bytes that will not change again as a string.
func frozen(bytes []byte) string { return unsafe.String(unsafe.SliceData(bytes), len(bytes)) }

// concat is join for two parts, without the loops: most reads need one.
func concat(a, b string) string {
	joined, _ := claim(len(a) + len(b))
	copy(joined[copy(joined, a):], b)
	return frozen(joined)
}

func join(parts ...string) string {
	if len(parts) == 1 {
		return parts[0]
	}
	n := 0
	for _, part := range parts {
		n += len(part)
	}
	joined, _ := claim(n)
	n = 0
	for _, part := range parts {
		n += copy(joined[n:], part)
	}
	return frozen(joined)
}
