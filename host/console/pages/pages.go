// Package pages holds the console's files, which the browser runs as they are.
//
// They load nothing from outside and need no inline script or style. Text from agents, servers and plugins
// reaches the page only as text nodes, by way of static/dom.js.
package pages

import (
	"embed"
	"io/fs"
)

//go:embed index.html static
var files embed.FS

// Files has index.html, and below static/ all that it loads.
var Files fs.FS = files
