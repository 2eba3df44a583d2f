package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualHasEveryErrorEventNoticeAndDiagnostic(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(filepath.Join(projectRoot, path))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	page := read("docs/errors.md")
	for source, declaration := range map[string]string{
		"errors.go":           `(Err\w+) += `,
		"event/event.go":      `func \((\w+)\) event\(\)`,
		"event/diagnostic.go": `(?:Code|NoticeKind) += "(.+?)"`,
	} {
		declared := regexp.MustCompile(declaration).FindAllStringSubmatch(read(source), -1)
		if len(declared) == 0 {
			t.Errorf("found nothing declared in %s", source)
		}
		for _, match := range declared {
			if !strings.Contains(page, "`"+match[1]+"`") {
				t.Errorf("docs/errors.md lacks %s", match[1])
			}
		}
	}
}
