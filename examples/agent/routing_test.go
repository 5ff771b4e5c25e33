package main

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestTheProgramRoutesOfflineOverMCP(t *testing.T) {
	h, root := home(t.TempDir()), project(t)
	c := connect(t, func(ctx context.Context, in io.Reader, out io.Writer) error {
		return serve(ctx, h, root, "", in, out, io.Discard)
	})
	var listed []string
	for _, tool := range value(c.ListTools(t.Context(), nil)).Tools {
		listed = append(listed, tool.Name)
	}
	if want := []string{"jev_decide", "agent_run", "list_skills", "controlled_agent_run", "approve_action"}; !slices.Equal(listed, want) {
		t.Errorf("the tools are %v", listed)
	}
	five := []string{"career_skill", "paper_skill", "coding_skill", "research_skill", "writing_skill"}
	if names := value(try[[]string](c, "list_skills", fields{})); !slices.Equal(names, append(five, "counting_skill")) {
		t.Errorf("the skills are %v", names)
	}

	for _, want := range []struct {
		task       string
		options    []string
		decision   string
		confidence float64
	}{
		{"帮我分析这个招聘岗位", five, "career_skill", 0.91},
		{"nothing that it knows", five, "writing_skill", 0.5},
		{"Format this PAPER", five, "paper_skill", 0.94},
		{"接口错误", five, "coding_skill", 0.91},
		{"接口错误", []string{"coding_agent", "career_agent"}, "coding_agent", 0.5},
		{"论文 代码 bug", five, "coding_skill", 0.91},
		{"调研 简历", five, "research_skill", 0.91},
		{"Translate it", []string{"zebra", "translation_skill"}, "translation_skill", 0.91},
		{"bug", []string{"b", "c", "a"}, "b", 0.5},
		{"bug", []string{"allow", "review", "deny"}, "review", 1},
	} {
		got := value(try[answer](c, "jev_decide", fields{"task": want.task, "options": want.options}))
		if got.Decision != want.decision || got.Confidence != want.confidence {
			t.Errorf("%v gave %v", want, got)
		}
	}
	for _, options := range [][]string{{}, {" "}, {"a", "a"}, strings.Split(strings.Repeat("a", 256), "")} {
		if got, err := try[answer](c, "jev_decide", fields{"task": "t", "options": options}); err == nil {
			t.Errorf("the options %q gave %v", options, got)
		}
	}

	for task, want := range map[string]string{
		"帮我分析这个招聘岗位": `{"decision":{"confidence":0.91,"skill":"career_skill"},` +
			`"execution":{"result":"Career analysis workflow executed","simulated":true,"status":"completed"}}`,
		"wordcount: to be or not": `{"decision":{"confidence":0.91,"skill":"counting_skill"},` +
			`"execution":{"result":"4 words, 12 characters","simulated":false,"status":"completed"}}`,
	} {
		if got := text(value(try[any](c, "agent_run", fields{"task": task}))); got != want {
			t.Errorf("%s gave %s", task, got)
		}
	}
}

func TestTheREADMEHasTheScoreOfTheEvaluation(t *testing.T) {
	var out strings.Builder
	value(0, evaluate(t.Context(), keywordChooser{}, &out))
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	if score := lines[len(lines)-1]; !strings.Contains(string(value(os.ReadFile("README.md"))), score) {
		t.Errorf("the README lacks %q", score)
	}
}
