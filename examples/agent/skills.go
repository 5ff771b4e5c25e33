package main

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A skill is one kind of work that a task can be routed to.
type skill struct {
	name, description string
	// simulated says that execute does no real work.
	simulated bool
	execute   func(task string) string
}

// skills is the registry. To have the offline chooser pick a new one, give it keywords too.
var skills = []skill{
	simulated("career_skill", "Job postings and résumés", "Career analysis workflow executed"),
	simulated("paper_skill", "Formatting academic papers", "Paper formatting workflow executed"),
	simulated("coding_skill", "Bugs and code", "Coding workflow executed"),
	simulated("research_skill", "Finding sources", "Research workflow executed"),
	simulated("writing_skill", "Writing and polishing text", "Writing workflow executed"),
	{name: "counting_skill", description: "Counting the words of the text after a colon", execute: count},
}

func simulated(name, description, line string) skill {
	return skill{name, description, true, func(string) string { return line }}
}

func count(task string) string {
	if _, text, found := strings.Cut(strings.ReplaceAll(task, "：", ":"), ":"); found {
		task = strings.TrimSpace(text)
	}
	return fmt.Sprintf("%d words, %d characters", len(strings.Fields(task)), utf8.RuneCountInString(task))
}

func skillNames() (names []string) {
	for _, s := range skills {
		names = append(names, s.name)
	}
	return names
}
