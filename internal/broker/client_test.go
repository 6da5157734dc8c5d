package broker

import (
	"strings"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/must"
)

func TestAdviceFitsTheCluster(t *testing.T) {
	settings := config.Default().Site.Kafka
	client := must.Have(New([]string{"hub:9093"}, settings))
	settings.SASLUser = "north"
	_, incomplete := New(nil, settings)
	for want, err := range map[string]error{
		"site.kafka.sasl.mechanism":   incomplete,
		"site.kafka.sasl.username":    client.explain(kafka.SASLAuthenticationFailed),
		"--bootstrap-server hub:9093": client.withCommand(kafka.TopicAuthorizationFailed, "t", 1, nil),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
}
