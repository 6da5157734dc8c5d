package daemon

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/page"
)

// web is the daemon's HTTP side.
type web struct {
	servers []*http.Server
	url     string
}

func (d *Daemon) routes(g guard) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", d.serveReady)
	mux.Handle("GET /metrics", g.local(promhttp.HandlerFor(d.metrics.registry, promhttp.HandlerOpts{})))
	for pattern, handler := range map[string]http.Handler{
		"GET /v1/status":       http.HandlerFunc(d.serveStatus),
		"GET /v1/openapi.yaml": http.HandlerFunc(serveOpenAPI),
		"POST /v1/predict":     withMessage(d.servePredict),
		"GET /{$}":             d.servePage(page.Status),
		"GET /page/overview":   d.servePage(page.Overview),
		"POST /page/answer":    withMessage(d.serveAnswer),
		"GET /assets/{file}":   http.StripPrefix("/assets", http.FileServerFS(page.Assets)),
	} {
		mux.Handle(pattern, g.private(handler))
	}
	return confined(mux)
}

// listen opens the configured address, and returns its URL too.
func listen(c *config.Config) (listener net.Listener, g guard, url string, err error) {
	token, serving, err := c.HTTP.Load()
	if err != nil {
		return nil, g, "", err
	}
	if listener, err = net.Listen("tcp", c.Listen); err != nil {
		return nil, g, "", fmt.Errorf("%w: give another --listen address", err)
	}
	g, url = guard{token, listener.Addr().(*net.TCPAddr).IP.IsLoopback()}, "http://"
	if serving != nil {
		listener, url = tls.NewListener(listener, serving), "https://"
	}
	return listener, g, url + listener.Addr().String(), nil
}

// exposure says what is amiss with a listener off loopback, if anything is.
func (g guard) exposure(c *config.Config) string {
	switch {
	case !g.loopback && g.token == "":
		return "the listener is off loopback and has no token, so it serves only health and metrics: set http.token_file for the rest"
	case !g.loopback && c.HTTP.CertFile == "":
		return "the token and records cross the network in the clear: set http.tls.cert_file and http.tls.key_file, unless a proxy adds TLS"
	}
	return ""
}

func startWeb(d *Daemon) (*web, error) {
	w := new(web)
	serve := func(server *http.Server, listener net.Listener) {
		server.ReadHeaderTimeout, server.ErrorLog = 10*time.Second, slog.NewLogLogger(d.log.Handler(), slog.LevelDebug)
		w.servers = append(w.servers, server)
		go func() { _ = server.Serve(listener) }() // it ends, with an error that says so, when the server closes
	}
	if d.config.Listen != "" {
		listener, g, url, err := listen(d.config)
		if err != nil {
			return nil, err
		}
		if w.url = url; g.exposure(d.config) != "" {
			d.log.Warn(g.exposure(d.config))
		}
		d.log.Info("serving the status page and metrics", "address", url)
		serve(&http.Server{Handler: d.routes(g), ReadTimeout: time.Minute, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute}, listener)
	}
	path := filepath.Join(d.config.DataDir, controlSocket)
	_ = os.Remove(path) // one that a killed daemon left
	if listener, err := net.Listen("unix", path); err == nil && os.Chmod(path, 0o600) == nil {
		serve(&http.Server{Handler: http.HandlerFunc(d.serveControl)}, listener)
	} else {
		d.log.Warn("inspect, export, import and backup cannot reach this daemon while it runs", "error", err)
	}
	return w, nil
}

func (w *web) close() {
	for _, server := range w.servers {
		server.Close()
	}
}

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

func (d *Daemon) serveStatus(w http.ResponseWriter, _ *http.Request) {
	encoded, err := json.Marshal(d.Status())
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	writeEncoded(w, http.StatusOK, encoded)
}

func writeEncoded(w http.ResponseWriter, code int, encoded []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(append(encoded, '\n')) // only the client's leaving can fail it
}
