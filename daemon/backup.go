package daemon

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/atomicfile"
	"github.com/sketchd/sketchd/store"
)

// A backup is a ZIP archive of a snapshot under this name, and of the files of other sites.
const snapshotEntry = "snapshot"

func (d *Daemon) backup(ctx context.Context, out io.Writer) error {
	if !d.offline {
		d.checkpointSoon(ctx)
	}
	d.sitesMutex.Lock()
	defer d.sitesMutex.Unlock()
	var snapshot bytes.Buffer // out may be slow
	if err := d.store.WriteSnapshot(&snapshot); err != nil {
		return err
	}
	archive := zip.NewWriter(out)
	add := func(name string, content []byte) error {
		w, err := archive.Create(name)
		if err == nil {
			_, err = w.Write(content)
		}
		return err
	}
	if err := add(snapshotEntry, snapshot.Bytes()); err != nil {
		return err
	}
	folder := os.DirFS(d.config.DataDir)
	for _, name := range sideFiles(folder) {
		content, err := fs.ReadFile(folder, name)
		if err = errors.Join(err, add(name, content)); err != nil {
			return err
		}
	}
	return archive.Close()
}

// sideFiles lists what a data directory holds beside its store.
func sideFiles(folder fs.FS) (names []string) {
	for _, pattern := range []string{pinnedSpec, sitesFolder + "/[A-Z2-7]*"} {
		found, _ := fs.Glob(folder, pattern) // the patterns are valid
		names = append(names, found...)
	}
	return names
}

// checkpointSoon asks for a checkpoint, and waits a while for it. Without a broker, none can be taken.
func (d *Daemon) checkpointSoon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	done := make(chan struct{})
	select {
	case d.checkpointWanted <- done:
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// Restore makes a data directory from a backup. Unless forced, it refuses one that has learned anything.
func Restore(c *config.Config, log *slog.Logger, backup string, force bool) error {
	archive, err := zip.OpenReader(backup)
	if err != nil {
		return fmt.Errorf("%s is not a whole backup: %w", backup, err)
	}
	defer archive.Close()
	files := map[string][]byte{}
	for _, name := range append(sideFiles(archive), snapshotEntry) {
		if files[name], err = fs.ReadFile(archive, name); err != nil {
			return fmt.Errorf("%s is not a whole backup: %w", backup, err)
		}
	}
	contents, err := store.Decode(files[snapshotEntry])
	if err != nil {
		return fmt.Errorf("%s: %w", backup, err)
	}
	delete(files, snapshotEntry)
	d := &Daemon{config: c, log: log, offline: true}
	var present store.Contents
	if d.store, present, err = store.Open(c.DataDir); err != nil {
		return err
	}
	defer d.store.Close()
	if len(present) > 0 && !force {
		return fmt.Errorf("data directory %s is not empty: give a new one, or add --force to replace what it holds", c.DataDir)
	}
	if err := d.retireSites(); err != nil {
		return err
	}
	for name, content := range files {
		path := filepath.Join(c.DataDir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), atomicfile.WriteBytes(path, content)); err != nil {
			return err
		}
	}
	return d.reset(contents)
}
