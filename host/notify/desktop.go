package notify

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/cenkalti/backoff/v5"
)

// The scripts are constant: they read the text from the environment, as data.
const (
	appleScript = `const app = Application.currentApplication(); app.includeStandardAdditions = true; ` +
		`const text = name => $.NSProcessInfo.processInfo.environment.objectForKey(name).js; ` +
		`app.displayNotification(text('TOLLGATE_BODY'), {withTitle: text('TOLLGATE_TITLE')})`
	powerShell = `$m = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]; ` +
		`$x = $m::GetTemplateContent('ToastText02'); $t = $x.GetElementsByTagName('text'); ` +
		`$t.Item(0).InnerText = $env:TOLLGATE_TITLE; $t.Item(1).InnerText = $env:TOLLGATE_BODY; ` +
		`$m::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe')` +
		`.Show([Windows.UI.Notifications.ToastNotification]::new($x))`
)

func showOnDesktop(ctx context.Context, m message) error {
	const maxBody = 400
	first := m.notices[0]
	cmd := desktopCommand(ctx, runtime.GOOS, m.title(), first.describe(maxBody)+"\n"+cmp.Or(first.Link, "Run: tollgate review"))
	if err := cmd.Run(); err != nil {
		return backoff.Permanent(fmt.Errorf("%s: %w: get that program working, or take this [[notify]] out of the config", cmd.Args[0], err))
	}
	return nil
}

func desktopCommand(ctx context.Context, system, title, body string) *exec.Cmd {
	var cmd *exec.Cmd
	switch system {
	case "darwin":
		cmd = exec.CommandContext(ctx, "osascript", "-l", "JavaScript", "-e", appleScript)
	case "windows":
		cmd = exec.CommandContext(ctx, "powershell.exe", "-NoProfile", "-NonInteractive", "-Command", powerShell)
	default: // notify-send undoes C escapes in the body, where \074 would become the start of a tag
		return exec.CommandContext(ctx, "notify-send", "--app-name=tollgate", "--", title, strings.ReplaceAll(body, `\`, `\\`))
	}
	cmd.Env = append(os.Environ(), "TOLLGATE_TITLE="+title, "TOLLGATE_BODY="+body)
	return cmd
}
