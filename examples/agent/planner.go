package main

import (
	"context"
	"slices"
	"strings"
)

// A planner gets the task and all that it has seen so far, unredacted, and makes the next move.
type planner func(ctx context.Context, task string, seen []observation) (move, error)

// A move is an action, or else the end of the run with a status and its output.
type move struct {
	action         *proposal
	status, output string
}

const summaryPath = "output/summary.md"

// summarize is the bundled planner. It has no model, and one plan: to summarize the README.
func summarize(_ context.Context, task string, seen []observation) (move, error) {
	mentions := func(word string) bool { return strings.Contains(strings.ToLower(task), word) }
	switch {
	case !mentions("readme") || !slices.ContainsFunc([]string{"summar", "摘要", "总结"}, mentions):
		return move{status: blocked, output: "This planner can only summarize the README."}, nil
	case len(seen) == 0:
		return move{action: &proposal{Tool: "read_file", Arguments: map[string]any{"path": "README.md"}, Description: "Read the README"}}, nil
	case seen[len(seen)-1].Status != success:
		return move{status: blocked, output: "The summary was not written: " + seen[len(seen)-1].Error}, nil
	case len(seen) == 1:
		arguments := map[string]any{"path": summaryPath, "content": summary(seen[0].Output)}
		return move{action: &proposal{Tool: "write_file", Arguments: arguments, Description: "Write the summary"}}, nil
	}
	return move{status: completed, output: "The summary is in " + summaryPath + "."}, nil
}

// summary returns the first heading, and at most 400 characters of the first paragraph.
func summary(readme string) string {
	var title string
	var paragraph []string
	for line := range strings.Lines(strings.TrimPrefix(readme, "\ufeff")) {
		line = strings.TrimSpace(line)
		heading := strings.HasPrefix(line, "#")
		if (heading || line == "") && paragraph != nil {
			break
		} else if heading && title == "" {
			title = strings.TrimLeft(line, "# ")
		} else if !heading && line != "" {
			paragraph = append(paragraph, line)
		}
	}
	if title == "" {
		title = "README"
	}
	text := []rune(strings.Join(paragraph, " "))
	return "# " + title + "\n\n" + string(text[:min(len(text), 400)]) + "\n"
}
