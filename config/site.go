package config

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"time"

	"github.com/sketchd/sketchd/site"
)

// Site is how sketches are exchanged with other sites.
type Site struct {
	Name            string
	Topic           string
	Brokers         []string
	Kafka           Kafka
	KeyFile         string
	Key             ed25519.PrivateKey // from KeyFile
	TrustedKeys     []string
	Exclude         []string
	PublishInterval time.Duration
	MinNewLabels    int
}

// PublicKey returns the site's own public key in a list, which is empty if it has none.
func (s *Site) PublicKey() []string {
	if s.Key == nil {
		return nil
	}
	return []string{site.KeyText(s.Key.Public().(ed25519.PublicKey))}
}

func (s *Site) finish() error {
	for _, key := range s.TrustedKeys {
		if err := site.CheckKeyText(key); err != nil {
			return fmt.Errorf("site.trusted_keys: %w", err)
		}
	}
	if err := site.CheckName(s.Name); s.Name != "" && err != nil {
		return err
	}
	return readFile(s.KeyFile, func(content []byte) (err error) {
		s.Key, err = site.ParseKey(content)
		return err
	})
}

func (s *Site) checkLive() error {
	switch {
	case s.Topic == "":
		return nil
	case s.Key == nil && len(s.TrustedKeys) == 0:
		return errors.New("site.topic needs site.key_file to publish, site.trusted_keys to merge, or both: sketchd keygen makes keys")
	case s.Key != nil && s.Name == "":
		return errors.New("a site that publishes needs site.name")
	}
	return errors.Join(CheckTopic(s.Topic), checkAddresses(s.Brokers))
}
