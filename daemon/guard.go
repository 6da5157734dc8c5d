package daemon

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// guard decides who may use the HTTP listener.
type guard struct {
	token    string
	loopback bool // the listener's address
}

// local serves anyone who can reach the listener, but for pages of other sites. Such a page can make its own name
// resolve to 127.0.0.1, and is then told apart only by that name.
func (g guard) local(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if g.loopback && !g.hasToken(r) && !strings.EqualFold(host, "localhost") && net.ParseIP(host) == nil {
			if g.token == "" {
				http.Error(w, "ask for localhost or an IP address; behind a proxy, set http.token_file", http.StatusForbidden)
			} else {
				demandToken(w)
			}
			return
		}
		next.ServeHTTP(w, r)
	})
}

// private also needs the token, if there is one or the listener is off loopback.
func (g guard) private(next http.Handler) http.Handler {
	return g.local(new(http.CrossOriginProtection).Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.token == "" && !g.loopback:
			http.Error(w, "off loopback this needs a token, and the daemon has none: set http.token_file", http.StatusForbidden)
		case g.token != "" && !g.hasToken(r):
			demandToken(w)
		default:
			next.ServeHTTP(w, r)
		}
	})))
}

// hasToken takes a bearer token or, from a browser, a password.
func (g guard) hasToken(r *http.Request) bool {
	_, given, basic := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); !basic && strings.EqualFold(scheme, "Bearer") {
		given = rest
	}
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(g.token))
	return g.token != "" && subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

func demandToken(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Basic realm="sketchd"`)
	http.Error(w, "give the token as a bearer token, or as the password of any user", http.StatusUnauthorized)
}

// confined keeps other sites from framing or embedding any response, and the page from loading anything of theirs.
func confined(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
