package store

import "testing"

func TestEachConnectionThatCheckpointsFlushesTheDrive(t *testing.T) {
	_, path := openFile(t)
	c, err := connect(path, func() {})
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	if on, err := Int(c, "PRAGMA fullfsync"); on != 1 {
		t.Errorf("fullfsync is %d, %v", on, err)
	}
}
