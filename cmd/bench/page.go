package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// The files that a run rewrites, from the checkout's root.
const (
	pageFile   = "docs/performance.md"
	chartFile  = "docs/performance.svg"
	readmeFile = "README.md"
)

// A document is Markdown in which named parts stand between markers. People write the rest.
type document string

const endMarker = "<!-- /bench -->"

func readDocument(root, name string) (document, error) {
	text, err := os.ReadFile(filepath.Join(root, name))
	return document(text), err
}

// cut returns a part, and what is around it.
func (d document) cut(name string) (before, part, after string, err error) {
	marker := "<!-- bench " + name + " -->"
	before, rest, _ := strings.Cut(string(d), marker)
	part, after, found := strings.Cut(rest, endMarker)
	if !found || strings.Contains(part, "<!-- bench ") {
		return "", "", "", fmt.Errorf("the part %s has no place: add the lines %s and %s", name, marker, endMarker)
	}
	return before + marker, part, endMarker + after, nil
}

func (d document) with(name, text string) (document, error) {
	before, _, after, err := d.cut(name)
	return document(before + "\n\n" + strings.TrimSpace(text) + "\n\n" + after), err
}

// figures returns a column of a part's first table.
func (d document) figures(name, title string) (found []figure, err error) {
	_, part, _, err := d.cut(name)
	if err != nil {
		return nil, err
	}
	table, _, _ := strings.Cut(strings.TrimSpace(part), "\n\n")
	at := -1
	for line := range strings.Lines(table) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if at < 0 {
			at = slices.Index(cells, title)
		} else if at < len(cells) {
			if value, err := strconv.ParseFloat(strings.ReplaceAll(cells[at], ",", ""), 64); err == nil {
				found = append(found, figure{cells[0], value})
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the part %s has no column %q", name, title)
	}
	return found, nil
}

// missed lists the goals in bold, each with the heading that it stands under.
func (d document) missed() string {
	table, heading := "| Under "+goalHead+"\n|---|---|---|--:|\n", ""
	for line := range strings.Lines(string(d)) {
		if strings.HasPrefix(line, "##") {
			heading = strings.Trim(line, "# \n")
		}
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if len(cells) > 2 && strings.HasPrefix(cells[2], "**") {
			anchor := strings.NewReplacer(" ", "-", ",", "", "'", "").Replace(strings.ToLower(heading))
			table += fmt.Sprintf("| [%s](#%s) | %s | %s | %s |\n", heading, anchor, cells[0], cells[1], strings.Trim(cells[2], "*"))
		}
	}
	return table
}

// publish rewrites one part of the page. The list of missed goals, the chart and the README's table are made from
// the page, so they agree whichever sections have run.
func publish(root, name, text string) error {
	page, pageErr := readDocument(root, pageFile)
	readme, readmeErr := readDocument(root, readmeFile)
	if err := errors.Join(pageErr, readmeErr); err != nil {
		return err
	}
	page, err := page.with(name, text)
	if err == nil {
		page, err = page.with("missed", page.missed())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", pageFile, err)
	}
	headlines, err := readHeadlines(page)
	if err != nil {
		return fmt.Errorf("%s: %w", pageFile, err)
	}
	if readme, err = readme.with("headlines", headlineTable(headlines)); err != nil {
		return fmt.Errorf("%s: %w", readmeFile, err)
	}
	write := func(file, text string) error { return os.WriteFile(filepath.Join(root, file), []byte(text), 0o600) }
	return errors.Join(write(pageFile, string(page)), write(chartFile, chart(headlines)), write(readmeFile, string(readme)))
}
