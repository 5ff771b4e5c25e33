//go:build unix

package ledger

import (
	"os"
	"path/filepath"
	"testing"
)

func TestRootKeepsOutOfAnotherUsersStateFolder(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("concerns root alone")
	}
	g := start(t, t.TempDir())
	g.admit(write(), deny, Denied)
	s, file := storage(t, g.dir), g.saved()
	check(t, os.Chown(filepath.Join(g.dir, notesFolder), 65534, 65534))
	wantRefusal(t, errOf(Open(t.Context(), s, nil)), "sudo -Hu '#65534'")
	wantRefusal(t, errOf(Restore(t.Context(), s, file, file+".aside")), "sudo -Hu '#65534'")
}
