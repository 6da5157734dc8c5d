// Package broker talks to Kafka through kafka-go, and steers round its traps.
//
// kafka-go's own readers deliver aborted transactions and stumble on compacted topics, and its encoder is slow.
// So fetches and produces travel over its Transport as raw requests, in franz-go's types.
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/sketchd/sketchd/config"
)

const (
	clientID       = "sketchd"
	dialTimeout    = 5 * time.Second
	requestTimeout = 20 * time.Second
)

// Partition names a partition of a topic.
type Partition struct {
	Topic string
	ID    int32
}

// Offsets holds the next offset to read in each partition.
type Offsets map[Partition]int64

// Client is a set of connections to one cluster. It is safe for concurrent use.
type Client struct {
	addresses []string
	prefix    string // of the keys of its settings
	kafka     *kafka.Client
	transport *kafka.Transport
	dialer    *kafka.Dialer // consumer groups do not use the transport
}

// New returns a client, which connects on first use.
func New(addresses []string, settings config.Kafka) (*Client, error) {
	tlsConfig, err := newTLSConfig(settings)
	if err != nil {
		return nil, err
	}
	mechanism, err := newMechanism(settings)
	if err != nil {
		return nil, err
	}
	// The TTL is also how long a moved leader goes unnoticed, and the time limit of a metadata request.
	transport := &kafka.Transport{ClientID: clientID, TLS: tlsConfig, SASL: mechanism, DialTimeout: dialTimeout, MetadataTTL: 3 * time.Second}
	return &Client{
		addresses: addresses,
		prefix:    settings.Prefix,
		kafka:     &kafka.Client{Addr: kafka.TCP(addresses...), Transport: transport, Timeout: requestTimeout},
		transport: transport,
		dialer:    &kafka.Dialer{ClientID: clientID, TLS: tlsConfig, SASLMechanism: mechanism, Timeout: dialTimeout},
	}, nil
}

// Close drops the connections. A later request makes new ones.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

func newTLSConfig(settings config.Kafka) (*tls.Config, error) {
	roots, err := config.Roots(settings.CAFile)
	if err != nil || !settings.TLS && settings.CAFile+settings.CertFile+settings.KeyFile == "" {
		return nil, err
	}
	tlsConfig := &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	if settings.CertFile+settings.KeyFile != "" {
		pair, err := tls.LoadX509KeyPair(settings.CertFile, settings.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("%skafka.tls.cert_file and %[1]skafka.tls.key_file: %w", settings.Prefix, err)
		}
		tlsConfig.Certificates = []tls.Certificate{pair}
	}
	return tlsConfig, nil
}

func newMechanism(settings config.Kafka) (mechanism sasl.Mechanism, err error) {
	password, err := config.Secret(settings.SASLPassword, settings.SASLPasswordFile)
	if err != nil {
		return nil, err
	}
	if wanted := settings.SASLMechanism != "none"; wanted != (settings.SASLUser != "") || wanted != (password != "") {
		return nil, fmt.Errorf("SASL needs all of %skafka.sasl.mechanism, %[1]skafka.sasl.username and a password", settings.Prefix)
	}
	switch settings.SASLMechanism {
	case "plain":
		mechanism = plain.Mechanism{Username: settings.SASLUser, Password: password}
	case "scram-sha-256":
		mechanism, err = scram.Mechanism(scram.SHA256, settings.SASLUser, password)
	case "scram-sha-512":
		mechanism, err = scram.Mechanism(scram.SHA512, settings.SASLUser, password)
	}
	if err != nil { // its text would quote the password
		return nil, errors.New("the SASL user or password holds characters that SCRAM forbids")
	}
	return mechanism, nil
}

// explain adds the likely cause to a failure to connect.
func (c *Client) explain(err error) error {
	switch {
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		return Permanent{fmt.Errorf("the broker refused the credentials: check %skafka.sasl.username and the password: %w", c.prefix, err)}
	case errors.Is(err, kafka.UnsupportedSASLMechanism) || errors.Is(err, kafka.IllegalSASLState):
		return Permanent{fmt.Errorf("the listener does not offer this %skafka.sasl.mechanism: %w", c.prefix, err)}
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return Permanent{fmt.Errorf("the broker's certificate is not trusted: check %skafka.tls.ca_file and the host name: %w", c.prefix, err)}
	case errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the broker hung up: check that the %skafka.tls and %[1]skafka.sasl settings match its listener: %w", c.prefix, err)
	}
	return err
}

// Retry calls try until it succeeds, fails for good or ctx ends. It tells warn of the first failure, and then
// of one every ten seconds.
func (c *Client) Retry(ctx context.Context, warn func(error), try func() error) error {
	var warned time.Time
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := c.explain(try())
		if err == nil || errors.As(err, new(Permanent)) {
			return err
		}
		if time.Since(warned) > 10*time.Second && ctx.Err() == nil {
			warned = time.Now()
			warn(err)
		}
		if !Sleep(ctx, pause) {
			return fmt.Errorf("%w; before that: %w", context.Cause(ctx), err)
		}
	}
}

// Permanent marks an error that trying again cannot cure.
type Permanent struct{ Err error }

func (p Permanent) Error() string { return p.Err.Error() }
func (p Permanent) Unwrap() error { return p.Err }

// Sleep reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
