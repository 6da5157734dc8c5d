package daemon

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// web is the daemon's HTTP side.
type web struct {
	server, control *http.Server
	address         string
}

func startWeb(d *Daemon) (*web, error) {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", d.serveReady)
	mux.HandleFunc("GET /v1/status", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, d.Status()) })
	w := &web{server: &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}}
	w.control = &http.Server{Handler: http.HandlerFunc(d.serveControl), ReadHeaderTimeout: 10 * time.Second}
	if d.config.Listen != "" {
		listener, err := net.Listen("tcp", d.config.Listen)
		if err != nil {
			return nil, fmt.Errorf("%w: give another --listen address", err)
		}
		w.address = listener.Addr().String()
		d.log.Info("serving metrics and status", "address", "http://"+w.address)
		go serve(w.server, listener)
	}
	path := filepath.Join(d.config.DataDir, controlSocket)
	_ = os.Remove(path) // one that a killed daemon left
	if listener, err := net.Listen("unix", path); err == nil && os.Chmod(path, 0o600) == nil {
		go serve(w.control, listener)
	} else {
		d.log.Warn("inspect, export, import and backup cannot reach this daemon while it runs", "error", err)
	}
	return w, nil
}

// serve ends, with an error that says so, when the server closes.
func serve(server *http.Server, listener net.Listener) { _ = server.Serve(listener) }

func (w *web) close() { _, _ = w.server.Close(), w.control.Close() }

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
