package config

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
)

// HTTP is how the listener is protected.
type HTTP struct{ Token, TokenFile, CertFile, KeyFile string }

const shortestToken = 16

// Load returns the token and the TLS settings. Either may be missing.
func (h *HTTP) Load() (token string, serving *tls.Config, err error) {
	if token, err = Secret(h.Token, h.TokenFile); err != nil {
		return "", nil, err
	}
	if token = strings.TrimSpace(token); h.Token+h.TokenFile != "" && len(token) < shortestToken {
		return "", nil, fmt.Errorf("the HTTP token must have at least %d characters: `openssl rand -hex 16` makes one", shortestToken)
	}
	if h.CertFile+h.KeyFile == "" {
		return token, nil, nil
	}
	pair, err := tls.LoadX509KeyPair(h.CertFile, h.KeyFile)
	if err != nil {
		return "", nil, errors.Join(errors.New("http.tls.cert_file and http.tls.key_file must name a certificate and its key"), err)
	}
	// Each connection reads the files anew, for a renewed certificate. While only one of them is new, the last pair serves.
	var last atomic.Pointer[tls.Certificate]
	last.Store(&pair)
	return token, &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		if pair, err := tls.LoadX509KeyPair(h.CertFile, h.KeyFile); err == nil {
			last.Store(&pair)
		}
		return last.Load(), nil
	}}, nil
}
