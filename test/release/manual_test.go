package release

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manual lists the manual's files in a checkout or an archive, with forward slashes.
func manual(t *testing.T, dir string) []string {
	t.Helper()
	files := []string{"README.md", "CHANGELOG.md"}
	err := fs.WalkDir(os.DirFS(dir), "docs", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func (u unpacked) testManual(t *testing.T) {
	checkout := inRepository(t, ".")
	for _, name := range manual(t, checkout) {
		if read(t, u.dir, name) != read(t, checkout, name) {
			t.Errorf("%s differs from the repository's", name)
		}
	}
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
func (u unpacked) prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, u.dir, page), "")
}

// anchors lists the ids that GitHub gives a page's headings.
func (u unpacked) anchors(t *testing.T, page string) []string {
	t.Helper()
	var ids []string
	for _, match := range heading.FindAllStringSubmatch(u.prose(t, page), -1) {
		words := notInSlug.ReplaceAllString(strings.ToLower(match[1]), "")
		ids = append(ids, strings.ReplaceAll(words, " ", "-"))
	}
	return ids
}

func (u unpacked) testLinks(t *testing.T) {
	followed := 0
	for _, page := range manual(t, u.dir) {
		if path.Ext(page) != ".md" {
			continue
		}
		for _, match := range linkTarget.FindAllStringSubmatch(u.prose(t, page), -1) {
			if link := match[1]; !hasScheme.MatchString(link) {
				u.follow(t, page, link)
				followed++
			}
		}
	}
	if followed == 0 {
		t.Error("no link was found")
	}
	t.Logf("followed %d links", followed)
}

func (u unpacked) follow(t *testing.T, page, link string) {
	t.Helper()
	file, anchor, _ := strings.Cut(link, "#")
	target := page
	if file != "" {
		target = path.Join(path.Dir(page), file)
	}
	// An fs.FS refuses a path that leaves its root.
	if _, err := fs.Stat(os.DirFS(u.dir), target); err != nil {
		t.Errorf("%s links to %s, which is not in the archive", page, link)
		return
	}
	if anchor != "" && !slices.Contains(u.anchors(t, target), anchor) {
		t.Errorf("%s links to %s, and that page has no such heading", page, link)
	}
}
