package pin

import (
	"fmt"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Change is a definition that is not an accepted one.
type Change struct {
	Version `json:",inline"`
	// Pinned is the definition that was accepted last. If none is on record, it is the changed one itself.
	Pinned jsontree.Value `json:"-"`
	// Difference is for a person, in lines. It quotes the server, so escape each line, and keep it from the agent.
	Difference string `json:"difference"`
}

// Change compares a definition that is in the given state with the pinned one.
func (t Table) Change(v Version, state State, definition jsontree.Value) (*Change, error) {
	pinned, err := t.pinned(v)
	c := &Change{v, pinned, difference(pinned, definition)}
	if !pinned.Exists() {
		c.Pinned, c.Difference = definition, "no accepted definition is on record\n"+c.Difference
	}
	if state != Changed {
		c.Difference = fmt.Sprintf("this definition is not stored, since the server has reached its limit of %d or %d MiB: give the server a new name to pin it anew\n%s",
			maxDefinitions, maxBytes>>20, c.Difference)
	}
	return c, err
}

// Changes returns the changed definitions that nobody has accepted, by server and tool and then oldest first.
func (t Table) Changes() (changes []*Change, err error) {
	for row, err := range t.Tx.Query("SELECT server, tool, digest FROM pins WHERE state = 'changed' ORDER BY server, tool, seq") {
		if err != nil {
			return nil, err
		}
		change, err := t.stored(Version{row.Text(0), row.Text(1), row.Text(2)})
		if err != nil {
			return nil, err
		}
		if change != nil {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (t Table) stored(v Version) (*Change, error) {
	text, err := t.get(v)
	if text == nil {
		return nil, err
	}
	definition, err := parse(text)
	if err != nil {
		return nil, err
	}
	return t.Change(v, Changed, definition)
}
