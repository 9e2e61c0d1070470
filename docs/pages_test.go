// Package docs_test checks the README and the manual against the product.
//
// The words after a code block's language say how:
//
//	go file=NAME   is written to the page's directory, for its commands to use
//	go             must stand, line for line, in a test or an example
//	sh             is run there, in order, and must succeed
//	sh fails=TEXT  must fail, and print the text
//	sh needs=WHAT  is run only where there is OpenCL, or the race detector
//	sh by-hand     needs other hardware or a long time, and is only parsed
//	text output    is how the output of the last commands ends
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yonder-hpc/yonder/internal/setting"
)

var (
	fence   = regexp.MustCompile("(?ms)^```(\\w*) ?([^\n]*)\n(.*?)^```$")
	span    = regexp.MustCompile("`[^`]*`")
	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
)

type block struct{ language, manner, text string }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func pages(t *testing.T) []string {
	manual, err := filepath.Glob("*.md")
	if err != nil || len(manual) == 0 {
		t.Fatal("the manual is missing: ", err)
	}
	return append(manual, "../README.md")
}

func blocksOf(t *testing.T, page string) (blocks []block) {
	for _, match := range fence.FindAllStringSubmatch(read(t, page), -1) {
		blocks = append(blocks, block{match[1], match[2], match[3]})
	}
	return blocks
}

func proseOf(t *testing.T, page string) string { return fence.ReplaceAllString(read(t, page), "") }

func TestFragmentsComeFromCodeThatRuns(t *testing.T) {
	words := func(code string) string { return " " + strings.Join(strings.Fields(code), " ") + " " }
	var sources []string
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, "_test.go") || strings.HasSuffix(path, ".go") && strings.Contains(path, "examples") {
			sources = append(sources, words(read(t, path)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages(t) {
		for _, b := range blocksOf(t, page) {
			if b.language == "go" && b.manner == "" && !slices.ContainsFunc(sources, func(s string) bool { return strings.Contains(s, words(b.text)) }) {
				t.Errorf("%s: no test or example has this code:\n%s", page, b.text)
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(span.ReplaceAllString(proseOf(t, page), ""), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			isAnchor := func(title []string) bool {
				return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(proseOf(t, target), -1), isAnchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
		if page != "../README.md" && !strings.Contains(read(t, "../README.md"), "(docs/"+page) {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

func TestEverySettingIsInTheManual(t *testing.T) {
	for _, s := range setting.All {
		if row := "| `" + s.Name + "` | " + s.Meaning + " | " + s.Default + " |"; !strings.Contains(read(t, "command.md"), row) {
			t.Errorf("command.md lacks the row\n%s", row)
		}
	}
}
