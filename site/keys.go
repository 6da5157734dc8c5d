package site

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
)

// NewKey returns a private key in PEM, and its public key as site.trusted_keys takes it.
func NewKey() (private []byte, public string, err error) {
	publicKey, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, "", err
	}
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}), KeyText(publicKey), err
}

// KeyText returns a public key in base64.
func KeyText(key []byte) string { return base64.StdEncoding.EncodeToString(key) }

// ParseKey reads a private key that NewKey made.
func ParseKey(content []byte) (ed25519.PrivateKey, error) {
	if block, _ := pem.Decode(content); block != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if key, ok := parsed.(ed25519.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("it is not an Ed25519 private key in PEM: make one with sketchd keygen")
}

// CheckKeyText reports text that is no public key.
func CheckKeyText(text string) error {
	if key, err := base64.StdEncoding.DecodeString(text); err != nil || len(key) != ed25519.PublicKeySize {
		return fmt.Errorf("%.12q… is not a public key as sketchd keygen prints it", text)
	}
	return nil
}

// signed returns what a signature covers: all of the header, and through its digests the sums and the spec.
func (h Header) signed() []byte {
	h.Signature = nil
	encoded, _ := json.Marshal(h) // a checked header always marshals
	return append([]byte("sketchd part 1\n"), encoded...)
}

// Sign signs the header, unless the key is nil.
func (h *Header) Sign(key ed25519.PrivateKey) {
	if key != nil {
		h.Key = key.Public().(ed25519.PublicKey)
		h.Signature = ed25519.Sign(key, h.signed())
	}
}

func (h *Header) checkSignature() error {
	if len(h.Key)+len(h.Signature) > 0 && (len(h.Key) != ed25519.PublicKeySize || !ed25519.Verify(h.Key, h.signed(), h.Signature)) {
		return fmt.Errorf("the signature of site %q is wrong", h.Name)
	}
	return nil
}

// CheckTrust reports a checked header that none of the keys signed.
func (h *Header) CheckTrust(keys []string) error {
	if len(h.Key) == 0 {
		return fmt.Errorf("the sketch of site %q is not signed", h.Name)
	}
	if !slices.Contains(keys, KeyText(h.Key)) {
		return fmt.Errorf("site %q signed with the key %s, which site.trusted_keys does not list", h.Name, KeyText(h.Key))
	}
	return nil
}
