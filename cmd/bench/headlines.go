package main

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"
)

// A figure is one row's time, in µs. The zero figure stands for none.
type figure struct {
	row    string
	micros float64
}

// A headline sets tollgate beside the fastest of its peers, and the floor.
type headline struct {
	title                 string
	tollgate, peer, floor figure
}

func readHeadlines(page document) (all []headline, err error) {
	for _, from := range []struct {
		title, part, column, tollgate, floor string
		sizes                                []size
	}{
		{"A decision", "decide", decideTitle, "tollgate-go", jsonScan, decideSizes},
		{"A call on stdio", "gateway", p50Title, "tollgate", stdioFloor, gatewaySizes},
		{"A call over HTTP", "http", p50Title, "tollgate", httpFloor, gatewaySizes},
	} {
		for _, s := range from.sizes {
			figures, err := page.figures(from.part, fmt.Sprintf(from.column, s))
			if err != nil {
				return nil, err
			}
			h := headline{title: fmt.Sprint(from.title, ", ", s)}
			slices.SortStableFunc(figures, func(a, b figure) int { return cmp.Compare(a.micros, b.micros) })
			for _, f := range figures {
				switch {
				case f.row == from.tollgate:
					h.tollgate = f
				case f.row == from.floor:
					h.floor = f
				case f.row != direct && !strings.HasPrefix(f.row, "tollgate"):
					h.peer = cmp.Or(h.peer, f)
				}
			}
			all = append(all, h)
		}
	}
	return all, nil
}

func (h headline) behind() bool { return h.peer.row != "" && h.peer.micros <= h.tollgate.micros }

func headlineTable(headlines []headline) string {
	table := "| In µs | tollgate | The fastest peer | The floor |\n|---|--:|--:|--:|\n"
	for _, h := range headlines {
		var peer, floor string
		if h.peer.row != "" {
			peer = h.peer.row + ": " + number(h.peer.micros)
		}
		if h.floor.row != "" {
			floor = h.floor.row + ": " + number(h.floor.micros)
		}
		table += fmt.Sprintf("| %s | %s | %s | %s |\n", h.title, boldIf(h.behind(), number(h.tollgate.micros)), peer, floor)
	}
	return table
}

// The chart has its own background, since a site's theme need not be the system's.
const chartHead = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %[1]d %[2]d" width="%[1]d" height="%[2]d" role="img" font-family="sans-serif" font-size="13">
<title>Times of tollgate, its fastest peer and the floor</title>
<style>
.ground{fill:#fff} text{fill:#1f2328} .tollgate{fill:#0969da} .peer{fill:#bc4c00} .floor{fill:#8c959f}
@media (prefers-color-scheme:dark){.ground{fill:#0d1117} text{fill:#e6edf3} .tollgate{fill:#4493f8} .peer{fill:#f0883e}}
</style>
<rect class="ground" width="100%%" height="100%%" rx="6"/>
<text x="16" y="26">Shorter is faster. Each panel has its own scale, from zero.</text>
`

// chart has a panel for each headline, two abreast.
func chart(headlines []headline) string {
	const top, panelWidth, panelHeight, labelWidth, barWidth, line = 60, 400, 104, 120, 180, 22
	svg := fmt.Sprintf(chartHead, 2*panelWidth, top+len(headlines)/2*panelHeight-16)
	for i, h := range headlines {
		x, y := 16+i%2*panelWidth, top+i/2*panelHeight
		if h.behind() {
			h.title += ": not ahead"
		}
		svg += fmt.Sprintf("<text x=\"%d\" y=\"%d\" font-weight=\"bold\">%s</text>\n", x, y, h.title)
		longest := max(h.tollgate.micros, h.peer.micros, h.floor.micros)
		for n, f := range []figure{h.tollgate, h.peer, h.floor} {
			if f.row == "" {
				continue
			}
			y += line
			length := barWidth * f.micros / longest
			svg += fmt.Sprintf(`<text x="%d" y="%d">%s</text><rect class="%s" x="%d" y="%d" width="%.1f" height="15"/><text x="%.1f" y="%[2]d">%[9]s µs</text>`+"\n",
				x, y, html.EscapeString(f.row), []string{"tollgate", "peer", "floor"}[n], x+labelWidth, y-12, length, float64(x+labelWidth+6)+length, number(f.micros))
		}
	}
	return svg + "</svg>\n"
}
