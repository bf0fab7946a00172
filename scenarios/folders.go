package scenarios

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/tools/txtar"

	"loopsim/sandbox"
)

// folders are one run's temporary folders, all under root.
type folders struct {
	root             string
	work, home, temp string
	stage, script    string
	hide, hideQuoted *strings.Replacer
}

func newFolders() (*folders, error) {
	root, err := sandbox.TempDir()
	if err != nil {
		return nil, err
	}
	f := &folders{
		root:   root,
		script: root + "/work" + Ext,
		work:   root + "/script-work", // testscript makes this name from that of the script
		home:   root + "/home",
		temp:   root + "/tmp",
		stage:  root + "/clock",
	}
	names := []string{f.work, "$WORK", f.home, "$HOME", f.temp, "$TMPDIR", f.root, "$WORK/.."}
	f.hide = strings.NewReplacer(names...)
	var quoted []string
	for i := 0; i < len(names); i += 2 {
		name := regexp.QuoteMeta(names[i+1])
		quoted = append(quoted, names[i], name, regexp.QuoteMeta(names[i]), name)
	}
	f.hideQuoted = strings.NewReplacer(quoted...)
	return f, errors.Join(os.Mkdir(f.home, 0o755), os.Mkdir(f.temp, 0o700))
}

// variables are those that a run starts with.
func (f *folders) variables() map[string]string {
	return map[string]string{"WORK": f.work, "HOME": f.home, "TMPDIR": f.temp, "PATH": f.work + "/bin:" + os.Getenv("PATH"), "TZ": "UTC"}
}

// scrub shows the folders by their names, so that a run's text is the same each time.
func (f *folders) scrub(s string) string {
	if !strings.Contains(s, f.root) {
		return s
	}
	return f.hide.Replace(s)
}

// scrubPattern is scrub for a regular expression into which a folder has been expanded.
func (f *folders) scrubPattern(s string) string {
	if !strings.Contains(s, filepath.Base(f.root)) {
		return s
	}
	return f.hideQuoted.Replace(s)
}

// path is where an archive's member lands.
func (f *folders) path(member string) string {
	folder, name := splitMember(member)
	return filepath.Join(map[string]string{"WORK": f.work, "HOME": f.home, "TMPDIR": f.temp}[folder], name)
}

// unpack writes the archive's files. Parse has checked their names, and the folders hold no link yet.
func (f *folders) unpack(files []txtar.File) error {
	for _, file := range files {
		path := f.path(file.Name)
		err := os.MkdirAll(filepath.Dir(path), 0o777)
		mode := os.FileMode(0o666)
		if strings.HasPrefix(path, f.work+"/bin/") {
			mode = 0o777
		}
		if err == nil { // chmod can make a program of any file
			err = sandbox.WithoutForks(func() error { return os.WriteFile(path, file.Data, mode) })
		}
		if err != nil {
			return fmt.Errorf("unpack %s: %w", file.Name, err)
		}
	}
	return nil
}
