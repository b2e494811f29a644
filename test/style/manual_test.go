package style

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"holdfast/test/manual"
)

const checkout = "../.."

// mostWords is the limit on README.md and every text under docs/, counted as wc -w counts.
const mostWords = 16000

func TestTheManualIsShortEnoughToReadOnCall(t *testing.T) {
	words := 0
	for _, name := range manual.Files(t, checkout) {
		if name == "README.md" || strings.HasPrefix(name, "docs/") && path.Ext(name) != ".png" {
			words += len(strings.Fields(manual.Read(t, checkout, name)))
		}
	}
	if words > mostWords {
		t.Errorf("README.md and docs/ hold %d words, and may hold %d", words, mostWords)
	}
}

func TestEveryLinkInTheManualResolves(t *testing.T) { manual.CheckLinks(t, checkout) }

var pageReference = regexp.MustCompile(`\bdocs/[a-z-]+\.md(?:#[a-z-]+)?`)

// Alarms, messages and comments send people to pages of the manual.
func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	for _, folder := range []string{"cmd", "functions", "infra", "internal"} {
		err := fs.WalkDir(os.DirFS(checkout), folder, func(name string, _ fs.DirEntry, err error) error {
			if err == nil && path.Ext(name) == ".go" {
				for _, link := range pageReference.FindAllString(manual.Read(t, checkout, name), -1) {
					manual.Follow(t, checkout, name, link)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
