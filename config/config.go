// Package config holds the settings, their sources and their checks.
package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/features"
)

// Config is all the settings. Start from Default.
type Config struct {
	Brokers        []string
	EmbeddedBroker string
	Inputs         []string
	QueryInputs    []string
	Output         string
	Group          string
	DataDir        string
	Listen         string
	SpecFile       string

	Classifier cascade.Options
	Kafka      Kafka
	Registry   Registry
	HTTP       HTTP
	// Labels join records at most JoinWindow apart, in a table of JoinMegabytes.
	JoinWindow    time.Duration
	JoinMegabytes int
	// OnClassLimit is "pause" or "reject".
	OnClassLimit string
	Site         Site

	LatentFile       string
	LatentSteps      int
	LatentCPUPercent int

	CheckpointInterval time.Duration
	SnapshotInterval   time.Duration
	LogLevel           string
	LogFormat          string
}

// Kafka is how to reach and use the brokers.
type Kafka struct {
	// Prefix comes before kafka.* and brokers in the keys of these settings.
	Prefix string

	TLS                       bool
	CAFile, CertFile, KeyFile string
	SASLMechanism, SASLUser   string
	SASLPassword              string
	SASLPasswordFile          string
	SessionTimeout            time.Duration
}

// Registry is how to reach a schema registry.
type Registry struct{ URL, User, Password, PasswordFile, CAFile string }

// Default returns the default settings.
func Default() *Config {
	return &Config{
		DataDir:            "sketchd-data",
		Listen:             "127.0.0.1:9464",
		Classifier:         cascade.DefaultOptions(),
		Kafka:              Kafka{SASLMechanism: "none", SessionTimeout: 15 * time.Second},
		LatentSteps:        5000,
		LatentCPUPercent:   20,
		JoinWindow:         24 * time.Hour,
		JoinMegabytes:      64,
		OnClassLimit:       "pause",
		SnapshotInterval:   5 * time.Minute,
		Site:               Site{Kafka: Kafka{Prefix: "site.", SASLMechanism: "none"}, PublishInterval: time.Minute, MinNewLabels: 20},
		CheckpointInterval: 10 * time.Second,
		LogLevel:           "info",
		LogFormat:          "text",
	}
}

// GroupID returns the consumer group's name.
func (c *Config) GroupID() string {
	if c.Group == "" {
		return "sketchd-" + c.Output
	}
	return c.Group
}

// DeadLetterTopic returns the topic for records that cannot be used.
func (c *Config) DeadLetterTopic() string { return c.Output + ".dead" }

var notInTopicName = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// StateTopic returns the topic through which the group's replicas share their spec and snapshots.
func (c *Config) StateTopic() string {
	return notInTopicName.ReplaceAllString(c.GroupID(), "_") + ".state"
}

// AllInputs returns the topics that are answered.
func (c *Config) AllInputs() []string { return slices.Concat(c.Inputs, c.QueryInputs) }

// finish checks what every command needs, and reads the files that the settings name.
func (c *Config) finish() error {
	if size := c.Classifier.Features.Size; size != 0 && size < features.MinSize {
		return fmt.Errorf("features.size is %d: it must be 0 or from %d to %d", size, features.MinSize, features.MaxSize)
	}
	if c.Classifier.LabelField == "" {
		return errors.New("label.field must not be empty")
	}
	if err := errors.Join(c.Classifier.NPCLV.Check(), c.Site.finish()); err != nil {
		return err
	}
	model := &c.Classifier
	err := readFile(c.LatentFile, func(content []byte) (err error) {
		model.Spec, model.Latent.Model, err = cascade.DecodeLatent(content)
		return err
	})
	return errors.Join(err, readFile(c.SpecFile, func(content []byte) error {
		spec, err := features.DecodeSpec(content)
		if err != nil || model.Spec == nil {
			model.Spec = spec
			return err
		}
		if err := model.Spec.CheckSame(spec); err != nil {
			return fmt.Errorf("latent.file brings its own spec: %w", err)
		}
		return nil
	}))
}

// readFile decodes a file, if one is named.
func readFile(path string, decode func([]byte) error) error {
	if path == "" {
		return nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := decode(content); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// CheckTopic reports a name that Kafka would refuse.
func CheckTopic(name string) error {
	if !topicName.MatchString(name) || len(name) > 249 || name == "." || name == ".." {
		return fmt.Errorf("%q is not a topic name: use up to 249 letters, digits, dots, dashes and underscores", name)
	}
	return nil
}

// CheckBrokers reports a missing or malformed list of brokers.
func (c *Config) CheckBrokers() error {
	if len(c.Brokers) == 0 {
		return errors.New("no broker is named: give --brokers HOST:PORT")
	}
	return checkAddresses(c.Brokers)
}

func checkAddresses(addresses []string) error {
	for _, address := range addresses {
		if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
			return fmt.Errorf("broker %q is not HOST:PORT", address)
		}
	}
	return nil
}

// CheckDaemon reports settings with which the daemon cannot run.
func (c *Config) CheckDaemon() error {
	switch {
	case (len(c.Brokers) == 0) == (c.EmbeddedBroker == ""):
		return errors.New("give either --brokers HOST:PORT or, for a trial, --embedded-broker HOST:PORT")
	case len(c.AllInputs()) == 0 || c.Output == "":
		return errors.New("name the topics with --input and --output")
	case c.DataDir == "":
		return errors.New("data_dir must not be empty")
	}
	topics := append(c.AllInputs(), c.Output, c.DeadLetterTopic(), c.StateTopic())
	if c.Site.Topic != "" && len(c.Site.Brokers) == 0 {
		topics = append(topics, c.Site.Topic)
	}
	for i, topic := range topics {
		if slices.Contains(topics[:i], topic) {
			return fmt.Errorf("topic %s has two uses: each needs a topic of its own, and the model must never read its own output", topic)
		}
		if err := CheckTopic(topic); err != nil {
			return err
		}
	}
	if u, err := url.Parse(c.Registry.URL); c.Registry.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return errors.New("schema_registry.url must start with http:// or https://")
	}
	if err := c.Site.checkLive(); err != nil {
		return err
	}
	if c.EmbeddedBroker != "" {
		return nil
	}
	return c.CheckBrokers()
}
