package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// drawn takes a condition, and gives the ms from the start of the page's load until that holds and the page is laid out.
const drawn = `(async () => {
	while (!(%s) || document.querySelector(".loading")) await new Promise((resolve) => setTimeout(resolve));
	document.body.getBoundingClientRect();
	return performance.now();
})()`

// A browser is a headless Chromium with one tab.
type browser struct{ ctx context.Context }

func (b *bench) measurePages(views []view, bare *mirror, bareURL string) ([]goal, error) {
	path, err := exec.LookPath("chromium")
	if skips("the console's pages", err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	ctx, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1360, 900), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true))...)
	defer quit()
	ctx, closeTab := chromedp.NewContext(ctx)
	defer closeTab()
	if err := chromedp.Do(ctx); err != nil { // which starts it, to last as long as ctx
		return nil, err
	}
	tab := browser{ctx}
	var tasks []task
	for _, v := range views {
		if v.hash == "" {
			continue
		}
		answer, err := v.ask()
		var home string
		if err == nil {
			home, err = tab.signIn(v.office)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		tasks = append(tasks, task{v.point, func() (observation, error) {
			took, err := tab.load(home+"#/"+v.hash, v.drawn)
			return observation{took: took, out: answer.out}, err
		}})
	}
	return b.measureTasks("pages", tasks, barePage, func(_ task, out []byte) (observation, error) {
		bare.body.Store(&out)
		took, err := tab.load(bareURL+"/page", `document.body.innerText.includes("parsed")`)
		return observation{took: took}, err
	})
}

// signIn returns the address at which the session holds.
func (tab browser) signIn(o *office) (home string, _ error) {
	seen, err := o.review("/links", []byte("{}"))
	if err != nil {
		return "", err
	}
	answer, _ := jsontree.Parse(seen.out) // an answer with no link fails to load
	link := answer.Get("url").AsString()
	home, _, _ = strings.Cut(link, "#")
	_, err = tab.load(link, `document.querySelector(".counters")`)
	return home, err
}

// load ends on a blank page, so that no page works on while another is timed.
func (tab browser) load(url, condition string) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, chromedp.Navigate(url)); err != nil {
		return 0, err
	}
	ms, err := chromedp.Run(ctx, chromedp.Evaluate[float64](fmt.Sprintf(drawn, condition), chromedp.EvalAwaitPromise))
	if err != nil {
		return 0, fmt.Errorf("waiting for %s: %w", condition, err)
	}
	return time.Duration(ms * float64(time.Millisecond)), chromedp.Do(ctx, chromedp.Navigate("about:blank"))
}
