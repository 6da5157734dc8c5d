package datafile

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/sketchd/sketchd/record"
)

var imageName = regexp.MustCompile(`(?i)\.(png|jpe?g|gif|bmp|webp|tiff?|heic)(\.gz)?$`)

// readFolder labels each image with its top subfolder. Images in formats that cannot be decoded are passed
// on too, to be rejected and counted. The order is mixed, so that warm-up sees every class.
func readFolder(root string, options Options, out emit) error {
	var names []string
	var visit fs.WalkDirFunc
	visit = func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX"):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && imageName.MatchString(name):
			names = append(names, name)
		case entry.Type() == fs.ModeSymlink && !strings.Contains(name, "/"): // a class kept elsewhere
			return fs.WalkDir(os.DirFS(root), name, visit)
		}
		return nil
	}
	if err := fs.WalkDir(os.DirFS(root), ".", visit); err != nil {
		return err
	}
	if len(names) == 0 {
		return errors.New("the folder holds no PNG or JPEG images")
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Compare(xxhash.Sum64String(a), xxhash.Sum64String(b)) })
	for i, name := range names {
		label, _, inSubfolder := strings.Cut(name, "/")
		if !inSubfolder {
			label = ""
		}
		err := withContent(filepath.Join(root, name), options.Progress, func(in *bufio.Reader) error {
			return readImage(in, name, label, i+1, out)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func readImage(in io.Reader, id, label string, position int, out emit) error {
	file, err := io.ReadAll(io.LimitReader(in, record.MaxBytes+1))
	if err != nil {
		return err
	}
	headers := append(labelHeader(label), record.Header{Key: record.HeaderID, Value: []byte(id)})
	return out(record.Message{Value: file, Headers: headers}, position)
}
