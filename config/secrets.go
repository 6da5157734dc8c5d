package config

import (
	"crypto/x509"
	"errors"
	"strings"
)

// Secret returns the content of a file without its last line break or, if none is named, the value.
func Secret(value, file string) (string, error) {
	err := readFile(file, func(content []byte) error {
		value = strings.TrimRight(string(content), "\r\n")
		return nil
	})
	return value, err
}

// Roots returns the certificates in a PEM file. If none is named it returns nil, which stands for the system's.
func Roots(file string) (roots *x509.CertPool, err error) {
	err = readFile(file, func(content []byte) error {
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(content) {
			return errors.New("it holds no PEM certificate")
		}
		return nil
	})
	return roots, err
}
