package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/npclv/latent"
)

// Setting is one key, bound to its place in a Config.
type Setting struct {
	Key, Help string
	value
}

type value struct {
	// Values describes what the setting takes, and Current is its value when the Setting was made.
	Values, Current  string
	set              func(string) error
	isPath, isSecret bool
}

// Settings lists every key but those under fields.
func (c *Config) Settings() []Setting {
	model, second := &c.Classifier, &c.Classifier.NPCLV
	settings := []Setting{
		{"brokers", "Kafka brokers to start from, as HOST:PORT", list(&c.Brokers)},
		{"embedded_broker", "HOST:PORT on which to run a broker for trials, in place of brokers", text(&c.EmbeddedBroker)},
		{"input", "topics to learn from and answer", list(&c.Inputs)},
		{"query_input", "topics that carry only queries; each partition is read by one replica", list(&c.QueryInputs)},
		{"output", "topic for predictions; dead letters go to OUTPUT.dead", text(&c.Output)},
		{"group", "consumer group; sketchd-OUTPUT if empty", text(&c.Group)},
		{"data_dir", "directory for the model and the offsets", path(&c.DataDir)},
		{"listen", "HOST:PORT for the status page, the HTTP API, health and metrics; none if empty", text(&c.Listen)},
		{"http.token", "token for the status page and /v1/; required for them when listen is not on loopback", secret(&c.HTTP.Token)},
		{"http.token_file", "file that holds that token", path(&c.HTTP.TokenFile)},
		{"http.tls.cert_file", "PEM certificate, to serve HTTPS", path(&c.HTTP.CertFile)},
		{"http.tls.key_file", "PEM key of that certificate", path(&c.HTTP.KeyFile)},
		{"spec", "file with a feature spec, in place of warm-up", path(&c.SpecFile)},
		{"label.field", "field that holds the label; a nested one is written a.b", text(&model.LabelField)},
		{"label.on_class_limit", "what a label past the limit on classes does: pause learning, or go to the dead letters", choice(&c.OnClassLimit, "pause", "reject")},
		{"join.window", "greatest time between a record and a late label or correction", duration(&c.JoinWindow)},
		{"join.megabytes", "memory for the records that wait for those; 0 turns the join off", integer(&c.JoinMegabytes, 0, 1<<20)},
		{"features.kind", "the one feature map to use; auto gives each field its own", choice(&model.Features.Kind, features.Auto, features.RFF, features.CNNOnly, features.NGrams)},
		{"features.size", "number of features m; 0 chooses from the fields. Memory and learning time grow with m²", integer(&model.Features.Size, 0, features.MaxSize)},
		{"features.seed", "seed of the random features", integer(&model.Features.Seed, 0, 1<<31-1)},
		{"sketch.readout", "how the first stage reads the sketch", choice(&model.Readout, cascade.Discriminant, cascade.Mean)},
		{"sketch.use_unlabeled", "let unlabeled records guide the discriminant while labels are few", boolean(&model.UseUnlabeled)},
		{"sketch.priors", "take the classes to be as common as their labels, or equally common", choice(&model.Priors, cascade.Observed, cascade.Equal)},
		{"drift.follow", "let the head forget the labels from before a change in the stream", boolean(&model.FollowDrift)},
		{"abstain.error_rate", "abstain on the least certain records, to keep wrong answers to this share; 0 never does", share(&model.AbstainError)},
		{"escalation.mode", "which records go to the second stage", choice(&model.Escalation, cascade.Auto, cascade.Off, cascade.Always)},
		{"escalation.combine", "fuse both stages, or replace the first with the neighbours' vote", choice(&model.Combine, cascade.Fuse, cascade.Replace)},
		{"npclv.compressor", "what gives code lengths", choice(&second.Compressor, npclv.Compressors()...)},
		{"npclv.aggregate", "how a record is joined with a reference", choice(&second.Aggregate, npclv.Conditional, npclv.Concat, npclv.Average, npclv.Minimum, npclv.Maximum, npclv.GreyAverage)},
		{"npclv.distance", "compression distance", choice(&second.Distance, npclv.NCD, npclv.CDM, npclv.CLM)},
		{"npclv.k", "number of nearest references that count", integer(&second.K, 1, 1<<20)},
		{"npclv.shortlist", "references of each candidate class to compress a record with; 0 takes all", integer(&second.Shortlist, 0, 1<<20)},
		{"npclv.explain", "name the deciding references in escalated predictions", boolean(&second.Explain)},
		{"latent.train", "train a latent-variable model; auto does if the compressor needs one and latent.file gives none", choice(&model.Latent.Train, cascade.Auto, cascade.Off, cascade.Always)},
		{"latent.file", "model from sketchd train, which brings its spec", path(&c.LatentFile)},
		{"latent.layers", "latent layers of a new model", integer(&model.Latent.Layers, 1, latent.MaxLayers)},
		{"latent.steps", "most training steps in eval and train", integer(&c.LatentSteps, 1, 1<<30)},
		{"latent.cpu_percent", "CPU that the daemon trains with, as a percentage of one core from 1 to 200", integer(&c.LatentCPUPercent, 1, 200)},
		{"checkpoint.interval", "time between checkpoints", duration(&c.CheckpointInterval)},
		{"snapshot.interval", "longest time between snapshots on the state topic", duration(&c.SnapshotInterval)},
		{"site.name", "this site's name in sketches", text(&c.Site.Name)},
		{"site.topic", "topic on which sites exchange sketches; none if empty", text(&c.Site.Topic)},
		{"site.brokers", "brokers of that topic, if it is on another cluster; site.kafka then applies", list(&c.Site.Brokers)},
		{"site.key_file", "private key from sketchd keygen, to sign and publish with", path(&c.Site.KeyFile)},
		{"site.trusted_keys", "public keys of the sites to merge", list(&c.Site.TrustedKeys)},
		{"site.exclude", "names or ids of sites to leave out of the model", list(&c.Site.Exclude)},
		{"site.publish_interval", "least time between two publications", duration(&c.Site.PublishInterval)},
		{"site.min_new_labels", "fewest new labels in a publication", integer(&c.Site.MinNewLabels, 1, 1<<30)},
		{"schema_registry.url", "registry for values in the Confluent wire format", text(&c.Registry.URL)},
		{"schema_registry.username", "user for its basic authentication", text(&c.Registry.User)},
		{"schema_registry.password", "that user's password", secret(&c.Registry.Password)},
		{"schema_registry.password_file", "file that holds that password", path(&c.Registry.PasswordFile)},
		{"schema_registry.ca_file", "PEM certificates to trust for it, in place of the system's", path(&c.Registry.CAFile)},
		{"kafka.session_timeout", "how long the group waits for a silent member", duration(&c.Kafka.SessionTimeout)},
		{"log.level", "least level to log", choice(&c.LogLevel, "debug", "info", "warn", "error")},
		{"log.format", "form of the log lines", choice(&c.LogFormat, "text", "json")},
	}
	return slices.Concat(settings, c.Kafka.settings(), c.Site.Kafka.settings())
}

func (kafka *Kafka) settings() []Setting {
	prefix := kafka.Prefix + "kafka."
	return []Setting{
		{prefix + "tls.enabled", "use TLS; naming any TLS file does so too", boolean(&kafka.TLS)},
		{prefix + "tls.ca_file", "PEM certificates to trust, in place of the system's", path(&kafka.CAFile)},
		{prefix + "tls.cert_file", "PEM client certificate", path(&kafka.CertFile)},
		{prefix + "tls.key_file", "PEM key of the client certificate", path(&kafka.KeyFile)},
		{prefix + "sasl.mechanism", "SASL mechanism", choice(&kafka.SASLMechanism, "none", "plain", "scram-sha-256", "scram-sha-512")},
		{prefix + "sasl.username", "SASL user", text(&kafka.SASLUser)},
		{prefix + "sasl.password", "SASL password", secret(&kafka.SASLPassword)},
		{prefix + "sasl.password_file", "file that holds the SASL password", path(&kafka.SASLPasswordFile)},
	}
}

// fieldType is the setting fields.NAME.
func (c *Config) fieldType(name string) value {
	var chosen features.Type
	v := choice(&chosen, features.Number, features.Category, features.Text, features.Vector, features.Image, features.Ignore)
	return value{set: func(s string) error {
		if c.Classifier.Features.Types == nil {
			c.Classifier.Features.Types = map[string]features.Type{}
		}
		err := v.set(s)
		c.Classifier.Features.Types[name] = chosen
		return err
	}}
}

func text(dst *string) value {
	return value{Values: "text", Current: *dst, set: func(s string) error {
		*dst = s
		return nil
	}}
}

func path(dst *string) value {
	v := text(dst)
	v.Values, v.isPath = "path", true
	return v
}

func secret(dst *string) value {
	v := text(dst)
	v.Values, v.isSecret = "secret", true
	return v
}

func list(dst *[]string) value {
	return value{Values: "list", Current: strings.Join(*dst, ","), set: func(s string) error {
		*dst = slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(s, ",", " "))))
		return nil
	}}
}

func choice[T ~string](dst *T, choices ...T) value {
	var names []string
	for _, c := range choices {
		names = append(names, string(c))
	}
	values := strings.Join(names, ", ")
	return value{Values: values, Current: string(*dst), set: func(s string) error {
		if *dst = T(strings.ToLower(s)); !slices.Contains(choices, *dst) {
			return fmt.Errorf("expected one of %s", values)
		}
		return nil
	}}
}

func integer[T int | uint64](dst *T, low, high int) value {
	return value{Values: "integer", Current: fmt.Sprint(*dst), set: func(s string) error {
		n, err := strconv.Atoi(s)
		if *dst = T(n); err != nil || n < low || n > high {
			return fmt.Errorf("expected a whole number from %d to %d", low, high)
		}
		return nil
	}}
}

func share(dst *float64) value {
	return value{Values: "0 to 1", Current: fmt.Sprint(*dst), set: func(s string) (err error) {
		if *dst, err = strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64); err != nil || !(*dst >= 0 && *dst < 1) {
			return errors.New("expected a share such as 0.05")
		}
		return nil
	}}
}

func duration(dst *time.Duration) value {
	return value{Values: "duration", Current: dst.String(), set: func(s string) (err error) {
		if *dst, err = time.ParseDuration(s); err != nil || *dst <= 0 {
			return errors.New("expected a positive duration such as 10s or 500ms")
		}
		return nil
	}}
}

func boolean(dst *bool) value {
	return value{Values: "true, false", Current: strconv.FormatBool(*dst), set: func(s string) (err error) {
		if *dst, err = strconv.ParseBool(s); err != nil {
			return errors.New("expected true or false")
		}
		return nil
	}}
}
