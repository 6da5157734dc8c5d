//go:build kafka

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/twmb/franz-go/pkg/kadm"
)

func TestTLSAndSASL(t *testing.T) {
	const password = "pa55-w0rd"
	c := newCluster(t.TempDir())
	certificate, key := writeIdentity(t, c.folder)
	mutual, sasl := loopback(freePort()), loopback(freePort())
	check(t, os.WriteFile(filepath.Join(c.folder, "extra.properties"), fmt.Appendf(nil, `
listeners=PLAINTEXT://%s,CONTROLLER://%s,SSL://%s,SASL_SSL://%s
ssl.keystore.type=PEM
ssl.keystore.location=%s
ssl.truststore.type=PEM
ssl.truststore.location=%s
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_user="%[7]s" user_limited="%[7]s";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:user;User:CN=test
`, loopback(c.port), loopback(c.controller), mutual, sasl, key, certificate, password), 0o600))
	check(t, c.start())
	t.Cleanup(c.stop)
	admin := newStream(t, c, 0).admin
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		check(t, must.Have(admin.AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: "user", Mechanism: mechanism, Iterations: 4096, Password: password}})).Error())
	}
	passwordFile := writeLines(t, []string{password, ""})
	connect := func(s *stream, address string, settings ...string) *replica {
		arguments := []string{"--brokers", address, "--input", s.in, "--output", s.out, "--set", "log.level=debug"}
		for _, setting := range settings {
			arguments = append(arguments, "--set", "kafka."+setting)
		}
		return newReplica(s.t, arguments...)
	}
	login := func(mechanism, user string) []string {
		return []string{"tls.ca_file=" + certificate, "sasl.mechanism=" + mechanism, "sasl.username=" + user, "sasl.password_file=" + passwordFile}
	}
	works := func(s *stream, r *replica) {
		r.checks(true, nil, "answers at", "can be joined")
		r.start()
		s.send(append(labeledPoints(1, 20), `{"id":"q","x":1}`)...)
		if p := s.answers(1)["q"]; p.Status != "ok" || strings.Contains(r.log(), password) {
			s.t.Errorf("%+v", p)
		}
		r.stop()
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			s := newStream(t, c, 1)
			works(s, connect(s, sasl, login(mechanism, "user")...))
			refuses(t, connect(s, sasl, login(mechanism, "stranger")...).arguments, "refused the credentials")
			connect(s, sasl, login(mechanism, "stranger")...).checks(false, nil, "refused the credentials")
		})
	}
	t.Run("mutual TLS", func(t *testing.T) {
		s := newStream(t, c, 1)
		works(s, connect(s, mutual, "tls.ca_file="+certificate, "tls.cert_file="+certificate, "tls.key_file="+key))
		refuses(t, connect(s, mutual, "tls.enabled=true").arguments, "certificate is not trusted")
		connect(s, mutual, "tls.ca_file="+certificate).checks(false, nil, "kafka.tls")
		connect(s, mutual).start().logs("kafka.tls")
	})
	t.Run("may not create topics", func(t *testing.T) {
		s := newStream(t, c, 1)
		r := connect(s, sasl, login("plain", "limited")...)
		r.checks(false, nil, "needs the rights [Read]", "lacks the right Read on the group")
		must.Have(admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:limited").AllowHosts().Topics("*").
			ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe)))
		r.checks(false, nil, "lacks the rights [Read]", " --create --topic "+s.out+":")
		must.Have(admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:limited").AllowHosts().Topics("*").Groups("*").
			ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead, kadm.OpWrite)))
		r.start()
		for _, topic := range []string{s.out, s.out + ".dead", s.stateTopic()} {
			r.logs(" --create --topic " + topic + " ")
			s.create(topic, 1, nil)
		}
		r.stop()
		works(s, r)
	})
}
