package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
)

// A view is a request of the reviewers' API, and the page that shows its answer.
type view struct {
	point
	office *office
	// The answer at path must hold want so many times, or with 0 at all.
	path, want string
	times      int
	// The page at the hash is drawn once the JavaScript in drawn is true.
	hash, drawn string
}

func (v view) ask() (observation, error) {
	o, err := v.office.review(v.path, nil)
	if err != nil {
		return o, err
	}
	return o.holding(v.want, v.times)
}

func consoleSection(b *bench) (err error) {
	echo, err := buildStandin("echo")
	if err != nil {
		return err
	}
	all := &offices{bench: b, echo: echo}
	defer func() { err = errors.Join(err, all.close()) }()
	views, err := all.views()
	if err != nil {
		return err
	}
	var bare mirror
	floor := httptest.NewServer(&bare)
	defer floor.Close()
	return b.brief(10, slowCell).measureParts(
		part{"REST", func(b *bench, _ string) ([]goal, error) {
			tasks, err := all.restTasks(views)
			if err != nil {
				return nil, err
			}
			return b.measureTasks("REST", tasks, bareHTTP, func(_ task, out []byte) (observation, error) {
				bare.body.Store(&out)
				o, err := fetch(http.MethodGet, floor.URL, "", nil, http.StatusOK)
				if err == nil && !bytes.Equal(o.out, out) {
					err = errors.New("the bare server gave other bytes")
				}
				return o, err
			})
		}},
		part{"pages", func(b *bench, _ string) ([]goal, error) { return b.measurePages(views, &bare, floor.URL) }})
}

func (all *offices) restTasks(views []view) (tasks []task, _ error) {
	for _, v := range views {
		tasks = append(tasks, task{v.point, v.ask})
	}
	for _, p := range all.approvalPoints() {
		o, err := all.open(queue{}) // whose peak is then this size's
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, o.approval(p, o.approve))
	}
	return tasks, nil
}

func (all *offices) views() ([]view, error) {
	var lists, requests, logs, counts []view
	for _, q := range all.queues() {
		o, err := all.open(q)
		if err != nil {
			return nil, err
		}
		if q.series == "count" {
			lists = append(lists, view{
				q.of("queue"), o, "/requests?state=pending,approved,executing,unknown_outcome&limit=10000", `"state":"pending"`, q.requests,
				"queue", fmt.Sprint(`document.querySelectorAll(".queue > li").length === `, q.requests),
			})
		}
		if q.requests > 1 {
			continue
		}
		if q.series == "count" {
			q.point = point{"one of 200 B", "size", q.textBytes}
		}
		path, place := "/requests/"+o.waiting[0], map[bool]string{true: ".diff"}[q.diff]
		requests = append(requests, view{
			q.of("request"), o, path, o.mark, 0, path[1:], fmt.Sprintf(`document.querySelector(%q)?.textContent.includes(%q)`, cmp.Or(place, "#arguments"), o.mark),
		})
	}
	for _, p := range all.logPoints("%s events") {
		o, err := all.openWithLog(int64(p.amount))
		if err != nil {
			return nil, err
		}
		logs = append(logs, view{p.of("audit"), o, "/audit?limit=50", `"seq":`, 50, "audit", fmt.Sprintf(`document.querySelector("tbody")?.textContent.includes("#%d ")`, p.amount)})
		counts = append(counts, view{point: p.of("verdicts"), office: o, path: "/audit/verdicts?step=2678400&buckets=2", want: `"review":1`, times: 1})
	}
	return slices.Concat(lists, requests, logs, counts), nil
}
