package drive

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/tools/txtar"

	"loopsim/internal/script"
	"loopsim/internal/text"
	"loopsim/sandbox"
)

// Folders are one run's temporary folders, all under Root.
type Folders struct {
	script.Folders
	Root string

	made             time.Time // one time for all their files, so that make judges them alike in every run
	slots            chan struct{}
	hide, hideQuoted *strings.Replacer
}

// ScriptName is the name that a script must have for testscript to take Work as its folder.
const ScriptName = "work"

// NewFolders makes the folders, with an archive's files in them. script.Read must have checked their names.
// It waits while as many runs have theirs as the limit on open files allows.
func NewFolders(files []txtar.File) (*Folders, error) {
	slots, err := runSlots()
	if err != nil {
		return nil, err
	}
	slots <- struct{}{}
	root, err := sandbox.TempDir()
	if err != nil {
		<-slots
		return nil, err
	}
	f := &Folders{Root: root, made: time.Now(), slots: slots}
	f.Work, f.Home, f.Temp = root+"/script-"+ScriptName, root+"/home", root+"/tmp"
	names := []string{f.Work, "$WORK", f.Home, "$HOME", f.Temp, "$TMPDIR", f.Root, "$WORK/.."}
	var quoted []string
	for i := 0; i < len(names); i += 2 {
		name := regexp.QuoteMeta(names[i+1])
		quoted = append(quoted, names[i], name, regexp.QuoteMeta(names[i]), name)
	}
	f.hide, f.hideQuoted = strings.NewReplacer(names...), strings.NewReplacer(quoted...)

	err = errors.Join(os.Mkdir(f.Work, 0o777), os.Mkdir(f.Home, 0o755), os.Mkdir(f.Temp, 0o700), f.unpack(files))
	if err != nil {
		return nil, errors.Join(errors.New(f.Scrub(err.Error())), f.Remove())
	}
	return f, nil
}

// Remove deletes the folders, and makes room for another run.
func (f *Folders) Remove() error {
	defer func() { <-f.slots }()
	return sandbox.RemoveAll(f.Root)
}

// ReadFile reads a file of the folders, which no link can lead out of. One that is not a plain file has no content.
func (f *Folders) ReadFile(name string) (content string, exists bool) {
	root, err := os.OpenRoot(f.Root)
	if err != nil {
		return "", false
	}
	defer root.Close()
	if !filepath.IsAbs(name) {
		name = filepath.Join(f.Work, name)
	}
	name = strings.TrimPrefix(name, f.Root+"/")
	info, err := root.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > text.MaxFile {
		return "", err == nil
	}
	data, err := root.ReadFile(name)
	return string(data), err == nil
}

// Variables are those that a run starts with.
func (f *Folders) Variables() map[string]string {
	path := f.Work + "/bin:" + os.Getenv("PATH")
	return map[string]string{"WORK": f.Work, "HOME": f.Home, "TMPDIR": f.Temp, "PATH": path, "TZ": "UTC"}
}

// Scrub shows the folders by their names, so that a run's text is the same each time. f may be nil.
func (f *Folders) Scrub(s string) string {
	if f == nil || !strings.Contains(s, f.Root) {
		return s
	}
	return f.hide.Replace(s)
}

// ScrubPattern is Scrub for a regular expression into which a folder has been expanded.
func (f *Folders) ScrubPattern(s string) string {
	if f == nil || !strings.Contains(s, filepath.Base(f.Root)) {
		return s
	}
	return f.hideQuoted.Replace(s)
}

func (f *Folders) unpack(files []txtar.File) error {
	for _, file := range files {
		if err := f.Put(file.Name, file.Data, 0); err != nil {
			return err
		}
	}
	return nil
}

// Put makes a file or a folder that the run starts with. With a mode of 0, only a file in bin is a program.
func (f *Folders) Put(name string, data []byte, mode os.FileMode) error {
	path := f.Path(name)
	if mode.IsDir() {
		return os.MkdirAll(path, 0o777)
	}
	if strings.HasPrefix(path, f.Work+"/bin/") {
		mode = 0o777
	}
	err := os.MkdirAll(filepath.Dir(path), 0o777)
	if err == nil { // chmod can make a program of any file
		err = sandbox.WithoutForks(func() error { return os.WriteFile(path, data, cmp.Or(mode, 0o666)) })
	}
	if err == nil {
		err = os.Chtimes(path, f.made, f.made)
	}
	if err != nil {
		return fmt.Errorf("unpack %s: %w", name, err)
	}
	return nil
}
