// Package manual reads the manual in a checkout or in an unpacked archive, for the tests of both.
package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Files lists the manual's files, with forward slashes.
func Files(t *testing.T, dir string) []string {
	t.Helper()
	files := []string{"README.md", "CHANGELOG.md"}
	for _, folder := range []string{"docs", "examples"} {
		err := fs.WalkDir(os.DirFS(dir), folder, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files = append(files, name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

// Read returns one of those files.
func Read(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := fs.ReadFile(os.DirFS(dir), name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	// linkTarget matches an inline link or image, a link's definition, or an HTML attribute.
	linkTarget = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +|\b(?:href|src)=")([^\s)"]+)`)
	hasScheme  = regexp.MustCompile(`^[a-z]+:`)
	heading    = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
)

// prose is a page without its code blocks, in which nothing is a link or a heading.
func prose(t *testing.T, dir, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(Read(t, dir, page), "")
}

// anchors lists the ids that GitHub gives a page's headings.
func anchors(t *testing.T, dir, page string) []string {
	t.Helper()
	var ids []string
	for _, match := range heading.FindAllStringSubmatch(prose(t, dir, page), -1) {
		words := notInSlug.ReplaceAllString(strings.ToLower(match[1]), "")
		ids = append(ids, strings.ReplaceAll(words, " ", "-"))
	}
	return ids
}

// CheckLinks fails the test for each relative link that leads to no file, or to no heading.
func CheckLinks(t *testing.T, dir string) {
	t.Helper()
	followed := 0
	for _, page := range Files(t, dir) {
		if path.Ext(page) != ".md" {
			continue
		}
		for _, match := range linkTarget.FindAllStringSubmatch(prose(t, dir, page), -1) {
			if link := match[1]; !hasScheme.MatchString(link) {
				Follow(t, dir, page, fromTop(page, link))
				followed++
			}
		}
	}
	if followed == 0 {
		t.Error("no link was found")
	}
	t.Logf("followed %d links", followed)
}

// Follow fails the test if a page's link, given from the top folder, leads to no file or to no heading.
func Follow(t *testing.T, dir, page, link string) {
	t.Helper()
	target, anchor, _ := strings.Cut(link, "#")
	// An fs.FS refuses a path that leaves its root.
	if _, err := fs.Stat(os.DirFS(dir), target); err != nil {
		t.Errorf("%s links to %s, which is not there", page, link)
		return
	}
	if anchor != "" && !slices.Contains(anchors(t, dir, target), anchor) {
		t.Errorf("%s links to %s, and that page has no such heading", page, link)
	}
}

// fromTop respells a page's link so that it starts from the top folder.
func fromTop(page, link string) string {
	if strings.HasPrefix(link, "#") {
		return page + link
	}
	return path.Join(path.Dir(page), link)
}
