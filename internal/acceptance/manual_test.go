package acceptance

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint"
)

// filesEndingIn returns the project's files with an extension, by path.
func filesEndingIn(t *testing.T, extension string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == filepath.Join("bench", "results") || path != "." && entry.IsDir() && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if filepath.Ext(path) == extension {
			data, err := os.ReadFile(path)
			files[filepath.ToSlash(path)] = string(data)
			return err
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d %s files: %v", len(files), extension, err)
	}
	return files
}

func TestTheManualsExamplesAreCompiledCode(t *testing.T) {
	t.Chdir(projectRoot)
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	var sources []string
	for _, source := range filesEndingIn(t, ".go") {
		sources = append(sources, squeeze(source))
	}
	example := regexp.MustCompile("(?ms)^```go\r?\n(.*?)^```")
	for path, page := range filesEndingIn(t, ".md") {
		for _, match := range example.FindAllStringSubmatch(page, -1) {
			code := squeeze(match[1])
			if !slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, code) }) {
				t.Errorf("%s: no Go file has this example:\n%s", path, match[1])
			}
		}
	}
}

// anchorsOf returns the anchors that GitHub gives a page's headings.
func anchorsOf(page string) []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var anchors []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)`).FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Chdir(projectRoot)
	link := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`)
	pages := filesEndingIn(t, ".md")
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(path), match[1]))
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(pages[target]), anchor) {
				t.Errorf("%s: %s has no heading %s", path, target, anchor)
			}
		}
	}
}

func TestTheManualListsEverySetting(t *testing.T) {
	t.Chdir(projectRoot)
	page := filesEndingIn(t, ".md")["docs/settings.md"]
	var check func(prefix string, group reflect.Type)
	check = func(prefix string, group reflect.Type) {
		for field := range group.Fields() {
			if strings.HasSuffix(field.Type.Name(), "Config") {
				check(field.Name+".", field.Type)
			} else if !strings.Contains(page, "`"+prefix+field.Name+"`") {
				t.Errorf("docs/settings.md lacks %s%s", prefix, field.Name)
			}
		}
	}
	check("", reflect.TypeFor[savepoint.Config]())
}
