package adopt

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// WorkspaceVariable carries the folder that an editor has open. Outside the editor, the home folder stands for it.
const WorkspaceVariable = "CLIENT_WORKSPACE_FOLDER"

var (
	reference    = regexp.MustCompile(`\$\{[^{}]+\}`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	wordStart    = regexp.MustCompile(`([a-z])([A-Z])`)
	notInName    = regexp.MustCompile(`[^A-Z0-9]+`)
)

// escape makes tollgate's config take text as it is.
func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// convert rewrites the client's text for tollgate's config. Only in env may a variable be empty.
func (t *translation) convert(text string, inEnv bool) string {
	if !t.from.shellStyle && !t.from.editorStyle {
		return escape(text)
	}
	var out strings.Builder
	done := 0
	for _, at := range reference.FindAllStringIndex(text, -1) {
		before, ref := text[done:at[0]], text[at[0]:at[1]]
		if strings.HasSuffix(before, "$") || strings.Count(before, "${") > strings.Count(before, "}") {
			t.fail(`it has a variable after a "$" or inside another, which tollgate's config cannot spell`)
		}
		if !inEnv && strings.HasSuffix(ref, ":-}") {
			t.fail("%s may be empty, which tollgate allows only in env: give it a default", ref)
		}
		out.WriteString(escape(before) + t.resolve(ref))
		done = at[1]
	}
	return out.String() + escape(text[done:])
}

// argument keeps tollgate from expanding a "~" that means nothing on this machine, as in a command for ssh.
func (t *translation) argument(text string) string {
	home, _ := os.UserHomeDir() // without one, the path does not exist
	if rest, ok := strings.CutPrefix(text, "~/"); ok && !exists(filepath.Join(home, rest)) {
		return t.pass("TILDE", "~", "~", true) + t.convert(text[1:], false)
	}
	return t.convert(text, false)
}

// fixed returns the value of a reference that is the same at every start, or "".
func (t *translation) fixed(ref string) string {
	switch home, _ := os.UserHomeDir(); {
	case !t.from.editorStyle:
	case ref == "${userHome}":
		return home
	case ref == "${/}" || ref == "${pathSeparator}":
		return string(filepath.Separator)
	case ref == "${workspaceFolder}":
		return t.project
	case ref == "${workspaceFolderBasename}" && t.project != "":
		return filepath.Base(t.project)
	}
	return ""
}

func (t *translation) resolve(ref string) string {
	if value := t.fixed(ref); value != "" {
		return escape(value)
	}
	body := ref[2 : len(ref)-1]
	if name, ok := strings.CutPrefix(body, "env:"); ok && t.from.editorStyle && variableName.MatchString(name) {
		value, set := os.LookupEnv(name)
		return t.pass(name, ref, value, set)
	}
	if name, fallback, hasFallback := strings.Cut(body, ":-"); t.from.shellStyle && variableName.MatchString(name) {
		value, set := os.LookupEnv(name)
		if !set && hasFallback {
			value, set = fallback, true
		}
		return t.pass(name, ref, value, set)
	}
	if !t.from.editorStyle {
		return escape(ref)
	}
	// Only the client knows this one. Cursor may leave ${NAME} for a shell, so it must not land in NAME.
	body, _, _ = strings.Cut(body, ":-")
	name := "CLIENT_" + notInName.ReplaceAllString(strings.ToUpper(wordStart.ReplaceAllString(body, "${1}_$2")), "_")
	value, set := os.LookupEnv(name)
	if home, err := os.UserHomeDir(); !set && err == nil && name == WorkspaceVariable {
		value, set = home, true
	}
	return t.pass(name, ref, value, set)
}

// pass has the client put text in a variable, and returns tollgate's reference to it.
func (t *translation) pass(wanted, text, value string, known bool) string {
	name := wanted
	for n := 2; t.passed[name] != "" && t.passed[name] != text; n++ {
		name = fmt.Sprintf("%s_%d", wanted, n)
	}
	if t.passed[name], t.used = text, append(t.used, name); known {
		t.known[name] = value
	}
	return "${" + name + "}"
}

// forward has Codex hand on a variable under its own name.
func (t *translation) forward(name string) string {
	value, set := os.LookupEnv(name)
	if !set || !variableName.MatchString(name) {
		t.fail("the variable %.60q is not set, and tollgate would not start the server without it: set it or take it out, and run this again", name)
	}
	if t.known[name], t.used = value, append(t.used, name); !slices.Contains(t.forwarded, name) {
		t.forwarded = append(t.forwarded, name)
	}
	return "${" + name + "}"
}

// missing returns, in order, the variables that the server needs and whose values only the client knows.
func (t *translation) missing() []string {
	names := slices.Compact(slices.Sorted(slices.Values(t.used)))
	return slices.DeleteFunc(names, func(name string) bool { _, known := t.known[name]; return known })
}
