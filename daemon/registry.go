package daemon

import (
	"crypto/tls"
	"errors"
	"net/http"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/registry"
)

// newRegistry returns nil if none is configured.
func newRegistry(settings config.Registry) (*registry.Registry, error) {
	password, passwordErr := config.Secret(settings.Password, settings.PasswordFile)
	roots, rootsErr := config.Roots(settings.CAFile)
	if err := errors.Join(passwordErr, rootsErr); err != nil || settings.URL == "" {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return registry.New(settings.URL, settings.User, password, transport), nil
}
