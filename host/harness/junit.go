package harness

import (
	"encoding/xml"
	"fmt"
	"strings"
)

type junitSuites struct {
	XMLName xml.Name     `xml:"testsuites"`
	Suites  []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func newProblem(lines []string) *junitProblem {
	return &junitProblem{lines[0], strings.Join(lines, "\n")}
}

// JUnit returns the report as JUnit XML, with a suite for each file.
func (r *Report) JUnit() []byte {
	var all junitSuites
	for _, file := range r.Files {
		suite := junitSuite{Name: file.Path, Time: fmt.Sprintf("%.3f", file.Seconds)}
		for _, c := range file.Cases {
			entry := junitCase{Name: c.Name, Class: file.Path, File: file.Path, Line: c.Line}
			var lines []string
			for _, m := range c.Mismatches {
				lines = append(lines, fmt.Sprintf("%s: want %s, got %s", m.Key, m.Want, m.Got))
			}
			if c.Account != nil {
				lines = append(lines, "reason: "+c.Account.Reason)
			}
			if lines != nil {
				entry.Failure = newProblem(lines)
				suite.Failures++
			}
			suite.Cases = append(suite.Cases, entry)
		}
		if file.Error != "" {
			suite.Errors = 1
			suite.Cases = append(suite.Cases, junitCase{Name: "load", Class: file.Path, File: file.Path, Error: newProblem(strings.Split(file.Error, "\n"))})
		}
		suite.Tests = len(suite.Cases)
		all.Suites = append(all.Suites, suite)
	}
	text, _ := xml.MarshalIndent(all, "", "  ") // these types always encode
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text)
}
