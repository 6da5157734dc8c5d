package daemon

import (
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

	"github.com/sketchd/sketchd/config"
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
