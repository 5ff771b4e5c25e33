package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Git never sees the root's .git as its own. It runs on a private one in a protected folder, which holds
// copies of the data named below and a config that is written here, and it borrows only the objects.
// So no hook, filter, remote or include exists for it, whoever writes the root and whenever they do.

// gitData matches the entries of .git that are copied. None of them can name a program or another repository.
var gitData = regexp.MustCompile(`^(HEAD|(MERGE|CHERRY_PICK|REVERT)_HEAD|BISECT_(LOG|START)|index|sharedindex\.[0-9a-f]+|` +
	`logs[/\\]HEAD|packed-refs|refs|reftable|shallow|info|rebase-merge|rebase-apply|sequencer)$`)

// gitSetting matches the settings that are carried over, as `git config --null` prints them: those that say
// how to read the data, in characters that need no escaping.
var gitSetting = regexp.MustCompile(`^(` +
	`core\.(repositoryformatversion|filemode|symlinks|ignorecase|precomposeunicode|autocrlf|eol|sparsecheckout|sparsecheckoutcone)|` +
	`extensions\.(objectformat|refstorage)|index\.sparse|branch\.[\w./-]+\.(remote|merge)|remote\.[\w./-]+\.fetch` +
	`)\n[\w./*:+-]+$`)

const maxGitData = 256 << 20

func (s *Server) git(ctx context.Context, args ...string) (outcome, error) {
	git, err := s.find("git")
	if err != nil {
		return outcome{}, err
	}
	git.env = append(git.env, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	private, err := s.own().MkdirTemp("git-")
	if err != nil {
		return outcome{}, err
	}
	defer os.RemoveAll(private)
	mirror := mirror{Server: s, git: git, private: private, room: maxGitData}
	if err := mirror.fill(ctx); err != nil {
		return outcome{}, err
	}
	git.dir = s.dir
	git.env = append(git.env, "GIT_DIR="+private, "GIT_WORK_TREE="+s.dir, "GIT_OBJECT_DIRECTORY="+filepath.Join(s.dir, ".git", "objects"))
	return git.run(ctx, args...)
}

// A mirror makes the private repository.
type mirror struct {
	*Server
	git     program
	private string
	room    int64
}

func (m *mirror) fill(ctx context.Context) error {
	objects, err := m.openFolder(filepath.Join(".git", "objects"), false)
	if err != nil {
		return errors.New("the sandbox's root is not a git repository with a .git folder of its own; one above it or elsewhere is out of reach")
	}
	defer objects.Close()
	if _, err := objects.Lstat(filepath.Join("info", "alternates")); !errors.Is(err, fs.ErrNotExist) {
		return errors.New("the repository borrows objects from another, which is out of reach: clone it with --dissociate")
	}
	names, err := m.names(".git")
	if err != nil {
		return err
	}
	if err := os.Mkdir(filepath.Join(m.private, "logs"), 0o700); err != nil {
		return err
	}
	for _, name := range append(names, filepath.Join("logs", "HEAD")) {
		if gitData.MatchString(name) {
			err = m.copy(ctx, name, name)
		} else if name == "config" {
			err = m.copySettings(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot read .git/%s: %w", name, withoutPath(err))
		}
	}
	return nil
}

// copy copies a file or folder of .git.
func (m *mirror) copy(ctx context.Context, from, to string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	source, info, err := m.openFile(filepath.Join(".git", from))
	if errors.Is(err, errNotFile) {
		return m.copyFolder(ctx, from)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil // it is optional, or another git is at work
	} else if err != nil {
		return err
	}
	defer source.Close()
	if m.room -= info.Size(); m.room < 0 {
		return fmt.Errorf("the index and refs are over the limit of %d MiB", maxGitData>>20)
	}
	copied, err := os.Create(filepath.Join(m.private, to))
	if err != nil {
		return err
	}
	_, err = io.CopyN(copied, source, info.Size())
	// By the index's time, git knows which files may have changed in the instant that it was written.
	return errors.Join(err, copied.Close(), os.Chtimes(copied.Name(), info.ModTime(), info.ModTime()))
}

func (m *mirror) copyFolder(ctx context.Context, folder string) error {
	names, err := m.names(filepath.Join(".git", folder))
	if err == nil {
		err = os.Mkdir(filepath.Join(m.private, folder), 0o700)
	}
	for _, name := range names {
		if err == nil {
			err = m.copy(ctx, filepath.Join(folder, name), filepath.Join(folder, name))
		}
	}
	return err
}

// copySettings has git parse the config as plain data, and keeps what gitSetting matches.
func (m *mirror) copySettings(ctx context.Context) error {
	const inert = "their-config"
	if err := m.copy(ctx, "config", inert); err != nil {
		return err
	}
	listed, err := m.git.run(ctx, "config", "--file", filepath.Join(m.private, inert), "--no-includes", "--null", "--list")
	if err != nil {
		return err
	} else if listed.exitCode != 0 {
		return errors.New("git cannot parse it")
	}
	var config []byte
	for setting := range strings.SplitSeq(string(listed.stdout.kept), "\x00") {
		if gitSetting.MatchString(setting) {
			key, value, _ := strings.Cut(setting, "\n")
			first, last := strings.IndexByte(key, '.'), strings.LastIndexByte(key, '.')
			section := key[:first]
			if first < last {
				section += ` "` + key[first+1:last] + `"`
			}
			config = fmt.Appendf(config, "[%s]\n\t%s = %s\n", section, key[last+1:], value)
		}
	}
	return os.WriteFile(filepath.Join(m.private, "config"), config, 0o600)
}
