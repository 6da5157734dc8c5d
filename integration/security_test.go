//go:build kafka

package integration

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sketchd/sketchd/internal/must"
	"github.com/twmb/franz-go/pkg/kadm"
)

// writeIdentity writes a key and a self-signed certificate that serves the broker, the client and the CA.
func writeIdentity(t *testing.T, folder string) (certificateFile, keyFile string) {
	key := must.Have(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must.Have(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))})
	certificateFile, keyFile = filepath.Join(folder, "certificate.pem"), filepath.Join(folder, "key.pem")
	check(t, os.WriteFile(certificateFile, certificate, 0o600))
	check(t, os.WriteFile(keyFile, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Have(x509.MarshalPKCS8PrivateKey(key))}), certificate...), 0o600))
	return certificateFile, keyFile
}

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
		s.send(append(labeledPoints(1, 20), `{"id":"q","x":1}`)...)
		if p := s.answers(1)["q"]; p.Status != "ok" || strings.Contains(r.log(), password) {
			s.t.Errorf("%+v", p)
		}
		r.stop()
	}
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			s := newStream(t, c, 1)
			works(s, connect(s, sasl, login(mechanism, "user")...).start())
			refuses(t, connect(s, sasl, login(mechanism, "stranger")...).arguments, "refused the credentials")
		})
	}
	t.Run("mutual TLS", func(t *testing.T) {
		s := newStream(t, c, 1)
		works(s, connect(s, mutual, "tls.ca_file="+certificate, "tls.cert_file="+certificate, "tls.key_file="+key).start())
		refuses(t, connect(s, mutual, "tls.enabled=true").arguments, "certificate is not trusted")
		connect(s, mutual).start().logs("kafka.tls")
	})
	t.Run("may not create topics", func(t *testing.T) {
		s := newStream(t, c, 1)
		must.Have(admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:limited").AllowHosts().Topics("*").Groups("*").
			ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead, kadm.OpWrite)))
		r := connect(s, sasl, login("plain", "limited")...).start()
		for _, topic := range []string{s.out, s.out + ".dead", s.stateTopic()} {
			r.logs("kafka-topics.sh --create --topic " + topic + " ")
			s.create(topic, 1, nil)
		}
		works(s, r)
	})
}
