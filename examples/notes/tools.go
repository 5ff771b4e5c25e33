package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host"
)

const (
	idProperty        = `"id": {"type": "string", "minLength": 1, "maxLength": 64}`
	summaryProperties = idProperty + `, "title": {"type": "string"}, "author": {"type": "string"}, "created": {"type": "string"}`
)

func object(properties string, required ...string) string {
	return fmt.Sprintf(`{"type": "object", "properties": {%s}, "required": ["%s"], "additionalProperties": false}`, properties, strings.Join(required, `", "`))
}

func (s store) tools() []host.Tool {
	summarySchema := object(summaryProperties, "id", "title", "author", "created")
	return []host.Tool{{
		Name: "notes.list", Description: "List the id, title, author and time of each note, without its content.",
		OutputSchema: object(`"notes": {"type": "array", "items": `+summarySchema+`}`, "notes"),
		Annotations:  host.Annotations{ReadOnly: true, Idempotent: true}, Run: s.list,
	}, {
		Name: "notes.get", Description: "Read one note.",
		InputSchema:  object(idProperty, "id"),
		OutputSchema: object(summaryProperties+`, "content": {"type": "string"}`, "id", "title", "author", "created", "content"),
		Annotations:  host.Annotations{ReadOnly: true, Idempotent: true}, Run: host.With(s.get),
	}, {
		Name: "notes.create", Description: "Create a note.",
		InputSchema:  object(`"title": {"type": "string", "pattern": "\\S", "maxLength": 200}, "content": {"type": "string", "maxLength": 65536}`, "title", "content"),
		OutputSchema: summarySchema, Run: host.With(s.create),
	}, {
		Name: "notes.delete", Description: "Delete one note for good.",
		InputSchema:  object(idProperty+`, "confirm": {"type": "string", "description": "The word delete, a space, and the note's id"}`, "id", "confirm"),
		OutputSchema: object(`"deleted": {"type": "string"}`, "deleted"),
		Annotations:  host.Annotations{Destructive: true, Idempotent: true}, Run: host.With(s.delete),
	}}
}

func (s store) list(context.Context, *host.Call) (any, error) {
	notes, err := s.read()
	summaries := make([]summary, len(notes))
	for i, n := range notes {
		summaries[i] = n.summary
	}
	return map[string]any{"notes": summaries}, err
}

type reference struct {
	ID string `json:"id"`
}

func (r reference) find(notes []note) (int, error) {
	i := slices.IndexFunc(notes, func(n note) bool { return n.ID == r.ID })
	if i < 0 {
		return 0, fmt.Errorf("there is no note %q: list the notes for their ids", r.ID)
	}
	return i, nil
}

func (s store) get(_ context.Context, _ *host.Call, wanted reference) (any, error) {
	notes, err := s.read()
	if err != nil {
		return nil, err
	}
	i, err := wanted.find(notes)
	if err != nil {
		return nil, err
	}
	return notes[i], nil
}

// create gives a random id, so that a confirmation for a deleted note never fits a later one.
func (s store) create(_ context.Context, c *host.Call, n note) (any, error) {
	n.ID, n.Author, n.Created = strings.ToLower(rand.Text()[:16]), c.Principal, time.Now().UTC().Truncate(time.Second)
	return n.summary, s.change(func(notes []note) ([]note, error) { return append(notes, n), nil })
}

func (s store) delete(_ context.Context, _ *host.Call, doomed reference) (any, error) {
	return map[string]string{"deleted": doomed.ID}, s.change(func(notes []note) ([]note, error) {
		i, err := doomed.find(notes)
		if err != nil {
			return nil, err
		}
		return slices.Delete(notes, i, i+1), nil
	})
}
