package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tollgate-mcp/tollgate/host"
)

//go:embed tasks.json
var labelledTasks []byte

// evaluate routes each labelled task among the skills, and prints the misses and the score.
func evaluate(ctx context.Context, chooser host.Provider, out io.Writer) error {
	var set struct {
		Tasks []struct{ Task, Skill string }
	}
	if err := json.Unmarshal(labelledTasks, &set); err != nil {
		return err
	}
	var right int
	for _, labelled := range set.Tasks {
		choice, err := host.Choose(ctx, chooser, labelled.Task, skillNames())
		if err != nil {
			return fmt.Errorf("the chooser failed on %q: %w", labelled.Task, err)
		}
		if choice.Option == labelled.Skill {
			right++
		} else {
			fmt.Fprintf(out, "%-14s for %-14s at %.2f  %s\n", choice.Option, labelled.Skill, choice.Confidence, labelled.Task)
		}
	}
	_, err := fmt.Fprintf(out, "%d of %d model-labelled tasks were routed as labelled\n", right, len(set.Tasks))
	return err
}
