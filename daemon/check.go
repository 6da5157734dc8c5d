package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/store"
)

// Finding is the outcome of one check.
type Finding struct {
	// Outcome is Fine, Doubtful or Failed.
	Outcome string `json:"outcome"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
}

// The outcomes of a check. The daemon can run in spite of a doubtful one.
const (
	Fine     = "ok"
	Doubtful = "warning"
	Failed   = "failed"
)

type checker struct {
	config   *config.Config
	findings []Finding
}

func (k *checker) note(outcome, subject, format string, values ...any) {
	k.findings = append(k.findings, Finding{outcome, subject, fmt.Sprintf(format, values...)})
}

// failed notes an error, if there is one.
func (k *checker) failed(subject string, err error) bool {
	if err != nil {
		k.note(Failed, subject, "%v", err)
	}
	return err != nil
}

// Check tries what the daemon needs, and says what to fix. It changes nothing.
func Check(ctx context.Context, c *config.Config) []Finding {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	k := &checker{config: c}
	if k.failed("settings", c.CheckDaemon()) {
		return k.findings
	}
	k.note(Fine, "settings", "group %s", c.GroupID())
	running := Ping(ctx, c.DataDir) == nil
	learned := k.dataDirectory(running)
	if c.Listen != "" && !running {
		k.listener()
	}
	if c.EmbeddedBroker == "" {
		k.kafka(ctx, learned)
	}
	if len(c.Site.Brokers) > 0 && c.Site.Topic != "" {
		if client, _ := k.connect(ctx, "site brokers", c.Site.Brokers, c.Site.Kafka); client != nil {
			k.ownTopic(ctx, client, c.Site.Topic, true)
			client.Close()
		}
	}
	return k.findings
}

func (k *checker) dataDirectory(running bool) (p progress) {
	const subject = "data directory"
	folder := k.config.DataDir
	existing := folder
	for _, err := os.Stat(existing); errors.Is(err, fs.ErrNotExist); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	if err := unix.Access(existing+"/.", unix.W_OK); err != nil {
		k.note(Failed, subject, "%s must be a directory that this user can write to: %v", existing, err)
		return p
	}
	if _, err := os.Stat(filepath.Join(folder, store.FileName)); err != nil || running {
		k.note(Fine, subject, "%s is %s", folder, map[bool]string{false: "new", true: "in use by a running daemon"}[running])
		return p
	}
	s, contents, err := store.OpenReadOnly(folder)
	if err == nil {
		p, err = readProgress(contents)
		err = errors.Join(err, p.check(k.config), s.Close())
	}
	if !k.failed(subject, err) {
		k.note(Fine, subject, "%s fits these settings", folder)
	}
	return p
}

func (k *checker) listener() {
	listener, g, url, err := listen(k.config)
	switch {
	case k.failed("HTTP", err):
		return
	case g.exposure(k.config) != "":
		k.note(Doubtful, "HTTP", "%s", g.exposure(k.config))
	default:
		k.note(Fine, "HTTP", "%s is free", url)
	}
	listener.Close()
}

// connect returns nil unless every broker of the cluster answers.
func (k *checker) connect(ctx context.Context, subject string, addresses []string, settings config.Kafka) (*broker.Client, string) {
	client, err := broker.New(addresses, settings)
	if k.failed(subject, err) {
		return nil, ""
	}
	id, brokers, err := client.Probe(ctx)
	if k.failed(subject, err) {
		client.Close()
		return nil, ""
	}
	k.note(Fine, subject, "cluster %s answers at %s", id, strings.Join(brokers, ", "))
	return client, id
}

func (k *checker) kafka(ctx context.Context, learned progress) {
	c := k.config
	client, id := k.connect(ctx, "brokers", c.Brokers, c.Kafka)
	if client == nil {
		return
	}
	defer client.Close()
	k.failed("data directory", learned.checkCluster(id, c))
	inputs := map[string]broker.Topic{}
	for _, name := range c.AllInputs() {
		topic, exists, ok := k.describe(ctx, client, name, broker.Read)
		if ok && exists {
			inputs[name] = topic
			k.note(Fine, "topic "+name, "can be read; partitions: %d", len(topic.Leaders))
		} else if ok {
			k.note(Failed, "topic "+name, "it does not exist: create it, or check --input")
		}
	}
	k.ownTopic(ctx, client, c.Output, false)
	k.ownTopic(ctx, client, c.DeadLetterTopic(), false)
	if k.ownTopic(ctx, client, c.StateTopic(), true); c.Site.Topic != "" && len(c.Site.Brokers) == 0 {
		k.ownTopic(ctx, client, c.Site.Topic, true)
	}
	if !k.failed("group", client.MayJoin(ctx, c.GroupID())) {
		k.note(Fine, "group", "%s can be joined", c.GroupID())
	}
	if len(inputs) > 0 {
		k.records(ctx, client, inputs)
	}
}

func (k *checker) describe(ctx context.Context, client *broker.Client, name string, needs ...broker.Right) (topic broker.Topic, exists, ok bool) {
	cluster, err := client.Describe(ctx, name)
	if err != nil {
		k.note(Failed, "topic "+name, "%v; this user needs the rights %v on it", err, needs)
		return topic, false, false
	}
	topic, exists = cluster.Topics[name]
	if lacking := slices.DeleteFunc(needs, topic.Allows); len(lacking) > 0 {
		k.note(Failed, "topic "+name, "this user lacks the rights %v on it: grant them with kafka-acls.sh", lacking)
		return topic, exists, false
	}
	return topic, exists, true
}

// ownTopic checks one that the daemon writes, and creates if need be. It reads those that are compacted.
func (k *checker) ownTopic(ctx context.Context, client *broker.Client, name string, compacted bool) {
	needs, settings := []broker.Right{broker.Write}, map[string]string{}
	if compacted {
		needs, settings["cleanup.policy"] = append(needs, broker.Read), "compact"
	}
	switch _, exists, ok := k.describe(ctx, client, name, needs...); {
	case ok && exists && compacted:
		k.compaction(ctx, client, name)
	case ok && exists:
		k.note(Fine, "topic "+name, "can be written")
	case ok && !k.failed("topic "+name, client.MayCreate(ctx, name, settings)):
		k.note(Fine, "topic "+name, "will be created")
	}
}

func (k *checker) compaction(ctx context.Context, client *broker.Client, name string) {
	switch policy := client.CleanupPolicy(ctx, name); policy {
	case "compact":
		k.note(Fine, "topic "+name, "can be written, and is compacted")
	case "":
		k.note(Fine, "topic "+name, "can be written; to see whether it is compacted takes the right DescribeConfigs")
	default:
		k.note(Doubtful, "topic "+name, "its cleanup.policy is %s, so retention will delete what is still needed: set it to compact with kafka-configs.sh", policy)
	}
}
