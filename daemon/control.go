package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/atomicfile"
	"github.com/sketchd/sketchd/site"
	"github.com/sketchd/sketchd/store"
)

// controlSocket in the data directory serves commands that cannot open it while the daemon holds its lock.
const controlSocket = "control.sock"

// Operation names something that can be done to a data directory, whether its daemon runs or not.
type Operation string

// The operations. Inspect writes a Status as JSON. Export takes the arguments "site" and "all", and writes a
// sketch file. Import reads one, and writes the headers that it took as JSON. Backup writes a backup.
// Rename takes the arguments "class", and "name" or "show".
const (
	Inspect Operation = "inspect"
	Export  Operation = "export"
	Import  Operation = "import"
	Backup  Operation = "backup"
	Rename  Operation = "rename"
)

// Request is an operation with its input and output.
type Request struct {
	Operation Operation
	Arguments url.Values
	In        io.Reader
	Out       io.Writer
}

// Do carries out a request on the configured data directory, through its daemon if one runs.
func Do(ctx context.Context, c *config.Config, log *slog.Logger, r Request) error {
	if connection, err := dialControl(ctx, c.DataDir); err == nil {
		connection.Close()
		return ask(ctx, c.DataDir, r)
	}
	if _, err := os.Stat(filepath.Join(c.DataDir, store.FileName)); errors.Is(err, fs.ErrNotExist) && r.Operation != Import {
		return fmt.Errorf("%s is not a data directory: it has no %s", c.DataDir, store.FileName)
	}
	d := &Daemon{config: c, log: log, offline: true, fail: func(error) {}}
	err := d.openStore(r.Operation == Inspect || r.Operation == Backup)
	if err == nil {
		err = d.do(ctx, r)
	}
	return errors.Join(err, d.store.Close())
}

// Ping reports whether a daemon is alive on a data directory.
func Ping(ctx context.Context, folder string) error {
	return ask(ctx, folder, Request{Operation: "ping", Out: io.Discard})
}

func dialControl(ctx context.Context, folder string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(folder, controlSocket))
}

const errorTrailer = "Sketchd-Error"

func ask(ctx context.Context, folder string, r Request) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost/"+string(r.Operation)+"?"+r.Arguments.Encode(), r.In)
	if err != nil {
		return err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return dialControl(ctx, folder) }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("no daemon answers in %s: %w", folder, err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(r.Out, response.Body); err != nil {
		return err
	}
	if failure, _ := url.QueryUnescape(response.Trailer.Get(errorTrailer)); failure != "" {
		return errors.New(failure)
	}
	return nil
}

func (d *Daemon) serveControl(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Trailer", errorTrailer)
	if err := d.do(r.Context(), Request{Operation(strings.TrimPrefix(r.URL.Path, "/")), r.URL.Query(), r.Body, w}); err != nil {
		w.WriteHeader(http.StatusOK)
		w.Header().Set(errorTrailer, url.QueryEscape(err.Error()))
	}
}

func (d *Daemon) do(ctx context.Context, r Request) error {
	switch r.Operation {
	case Inspect:
		return json.NewEncoder(r.Out).Encode(d.Status())
	case Export:
		return d.export(ctx, r)
	case Import:
		return d.importFile(ctx, r)
	case Rename:
		return d.rename(ctx, r)
	case Backup:
		return d.backup(ctx, r.Out)
	}
	return nil
}

// needSpec ends warm-up, with the given spec or else an inferred one, unless the group has ended it otherwise.
func (d *Daemon) needSpec(ctx context.Context, given *features.Spec) (err error) {
	if d.spec() != nil {
		return nil
	}
	if d.offline {
		if given == nil {
			if given, _, err = d.classifier.InferSpec(); err != nil {
				return fmt.Errorf("nothing has been learned: %w", err)
			}
		}
		// The daemon adopts it at its next start, and then writes the dead letters that it brings.
		return errors.Join(d.adoptSpec(given), atomicfile.WriteBytes(filepath.Join(d.config.DataDir, pinnedSpec), given.Encode()))
	}
	d.mutex.Lock()
	d.specWanted, d.specErr = true, nil
	d.mutex.Unlock()
	if given != nil {
		d.offerSpec(given)
	}
	signal(d.group.nudge)
	for start := time.Now(); d.spec() == nil; pause(ctx, 20*time.Millisecond) {
		d.mutex.Lock()
		err := d.specErr
		d.mutex.Unlock()
		if err != nil && given == nil {
			return fmt.Errorf("nothing has been learned: %w", err)
		}
		if time.Since(start) > 30*time.Second || ctx.Err() != nil {
			return errors.New("the spec is not fixed yet, and the daemon cannot reach its topics to fix it")
		}
	}
	return nil
}

func (d *Daemon) export(ctx context.Context, r Request) error {
	d.mutex.Lock()
	name := cmp.Or(r.Arguments.Get("site"), d.config.Site.Name, d.progress.Group)
	d.mutex.Unlock()
	if err := cmp.Or(site.CheckName(name), d.awaitEntry(ctx)); err != nil {
		return err
	}
	if err := d.needSpec(ctx, nil); err != nil {
		return err
	}
	d.sitesMutex.Lock()
	defer d.sitesMutex.Unlock()
	d.mutex.Lock()
	h, sums := d.ownPart(name)
	d.mutex.Unlock()
	set := d.signed(d.spec(), h, sums)
	if r.Arguments.Get("all") == "true" && len(d.sites.Parts) > 0 {
		if err := set.Merge(&d.sites.Set); err != nil {
			return err
		}
	}
	_, err := set.Write(r.Out)
	return err
}

// awaitEntry waits a little for a starting daemon to learn its site's id. One that has run before knows it.
func (d *Daemon) awaitEntry(ctx context.Context) error {
	for start := time.Now(); !d.offline && !d.entered.Load() && time.Since(start) < 3*time.Second; {
		pause(ctx, 20*time.Millisecond)
	}
	return ctx.Err()
}

func (d *Daemon) importFile(ctx context.Context, r Request) error {
	file, err := os.CreateTemp(d.config.DataDir, ".import")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, r.In)
	if err = errors.Join(err, file.Close(), d.awaitEntry(ctx)); err != nil {
		return err
	}
	set, err := site.Open(file.Name())
	if err != nil {
		return errors.Unwrap(err) // the caller knows the file by another name
	}
	if keys := d.config.Site.TrustedKeys; len(keys) > 0 {
		for _, p := range set.Parts {
			if err := p.CheckTrust(append(d.config.Site.PublicKey(), keys...)); err != nil {
				return err
			}
		}
	}
	if d.spec() == nil { // a bad file must not fix the spec
		if _, err := set.Sum(); err != nil {
			return err
		}
	}
	if err := d.needSpec(ctx, set.Spec); err != nil {
		return err
	}
	taken, err := d.take(set)
	if err = errors.Join(err, d.markImported(taken)); err != nil {
		return err
	}
	return json.NewEncoder(r.Out).Encode((&site.Set{Parts: taken}).Headers())
}
