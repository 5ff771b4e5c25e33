package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"

	"github.com/tollgate-mcp/tollgate/host"
)

const (
	careerWords  = "招聘 岗位 职位 简历 求职 jd"
	codingWords  = "bug 代码 python issue github 报错 编程"
	writingWords = "小红书 文案 写作 润色 文章"
)

var keywords = map[string]string{
	"paper_skill":       "论文 paper 格式 排版 学术",
	"career_skill":      careerWords,
	"career_agent":      careerWords,
	"coding_skill":      codingWords + " 接口错误",
	"coding_agent":      codingWords,
	"research_skill":    "搜索资料 查找资料 调研",
	"writing_skill":     writingWords,
	"writing_agent":     writingWords,
	"translation_skill": "翻译 translate 英文",
	"counting_skill":    "wordcount 字数",
}

// keywordChooser routes with no network. Its confidences are fixed labels, and not probabilities.
type keywordChooser struct{}

// Choose picks the known option with the most keywords in the task, and of equals the alphabetically last.
func (keywordChooser) Choose(_ context.Context, q host.Question) (host.Choice, error) {
	sorted := slices.Sorted(slices.Values(q.Options))
	if slices.Equal(sorted, []string{"allow", "deny", "review"}) {
		return host.Choice{Option: "review", Confidence: 1, Reason: "keywords cannot judge an action, so a person should"}, nil
	}
	task, best, most := cases.Fold().String(q.Task), q.Options[0], 0
	for _, option := range sorted {
		words, known := keywords[option]
		found := slices.DeleteFunc(strings.Fields(words), func(word string) bool { return !strings.Contains(task, word) })
		if known && len(found) >= most {
			best, most = option, len(found)
		}
	}
	choice := host.Choice{Option: best, Confidence: 0.91, Reason: fmt.Sprintf("the task has %d of its keywords", most)}
	if most == 0 {
		choice.Confidence, choice.Reason = 0.5, "the task has no keyword of any option"
	} else if best == "paper_skill" {
		choice.Confidence = 0.94
	}
	return choice, nil
}
