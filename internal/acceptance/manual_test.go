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

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Chdir(projectRoot)
	link := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]+)?\)`)
	for path, page := range filesEndingIn(t, ".md") {
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s: %v", path, err)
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
