package daemon

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// controlSocket in the data directory serves commands that cannot open it while the daemon holds its lock.
const controlSocket = "control.sock"

// web is the daemon's HTTP side.
type web struct {
	server  *http.Server
	address string
}

func startWeb(d *Daemon) (*web, error) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", d.serveReady)
	mux.HandleFunc("GET /v1/status", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, d.Status()) })
	w := &web{server: &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}}
	if d.config.Listen != "" {
		listener, err := net.Listen("tcp", d.config.Listen)
		if err != nil {
			return nil, fmt.Errorf("%w: give another --listen address", err)
		}
		w.address = listener.Addr().String()
		d.log.Info("serving metrics and status", "address", "http://"+w.address)
		go w.serve(listener)
	}
	path := filepath.Join(d.config.DataDir, controlSocket)
	_ = os.Remove(path) // one that a killed daemon left
	if listener, err := net.Listen("unix", path); err == nil && os.Chmod(path, 0o600) == nil {
		go w.serve(listener)
	} else {
		d.log.Warn("inspect cannot reach this daemon while it runs", "error", err)
	}
	return w, nil
}

// serve ends, with an error that says so, when the server closes.
func (w *web) serve(listener net.Listener) { _ = w.server.Serve(listener) }

func (w *web) close() { _ = w.server.Close() }

func (d *Daemon) serveReady(w http.ResponseWriter, _ *http.Request) {
	d.mutex.Lock()
	waiting := d.waitingFor()
	d.mutex.Unlock()
	if waiting != "" {
		http.Error(w, "waiting for "+waiting, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

func writeJSON(w http.ResponseWriter, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_ = json.NewEncoder(w).Encode(v) // only the client's leaving can fail it
}

// Ping reports whether a daemon is alive on a data directory.
func Ping(ctx context.Context, folder string) error {
	response, err := controlRequest(ctx, folder, "/healthz")
	if err != nil {
		return fmt.Errorf("no daemon answers in %s: %w", folder, err)
	}
	return response.Body.Close()
}

// controlRequest asks the daemon that runs on a data directory.
func controlRequest(ctx context.Context, folder, path string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+path, nil)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(folder, controlSocket))
	}}
	return transport.RoundTrip(request)
}
