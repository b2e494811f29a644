package infra

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
)

// zipFolder makes a function's archive. It has no times, and modes that depend on no umask, so the same files give the
// same bytes and Lambda can read them.
func zipFolder(dir string) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, name)
		if err != nil {
			return err
		}
		return addToZip(archive, name, content)
	})
	if err != nil {
		return nil, err
	}
	err = archive.Close()
	return out.Bytes(), err
}

func addToZip(archive *zip.Writer, name string, content []byte) error {
	header := &zip.FileHeader{Name: name, Method: zip.Deflate}
	header.SetMode(0o644)
	if name == handler {
		header.SetMode(0o755)
	}
	file, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return err
}
