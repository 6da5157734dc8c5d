package integration

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

// request sends "METHOD URL" with headers, each written "Name: value".
func request(client *http.Client, line, body string, headers ...string) (code int, content string) {
	method, url, _ := strings.Cut(line, " ")
	r := must.Have(http.NewRequest(method, url, strings.NewReader(body)))
	for _, h := range headers {
		name, value, _ := strings.Cut(h, ": ")
		if r.Header.Set(name, value); name == "Host" {
			r.Host = value
		}
	}
	response, err := client.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	read, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(read)
}

func TestPredictOverHTTPKeepsToItsDescriptionAndAgreesWithKafka(t *testing.T) {
	s := newStream(t, shared, 1)
	r := s.replica("--spec", pointSpec(t), "--set", "npclv.explain=true", "--set", "escalation.mode=always").start()
	r.settled(0)
	_, description := r.get("/v1/openapi.yaml")
	api := must.Have(openapi3.NewLoader().LoadFromData([]byte(description)))
	check(t, api.Validate(t.Context()))
	call := func(method, path, body string, want int, result any) {
		t.Helper()
		code, content := request(http.DefaultClient, method+" http://"+r.address+path, body)
		described := api.Paths.Value(path).GetOperation(method).Responses.Status(code)
		if code != want || described == nil {
			t.Fatalf("%.60q gives %d, want %d: %.200s", body, code, want, content)
		}
		if media := described.Value.Content.Get("application/json"); media != nil {
			var value any
			check(t, json.Unmarshal([]byte(content), &value))
			check(t, media.Schema.Value.VisitJSON(value))
			check(t, json.Unmarshal([]byte(content), result))
		}
	}
	predict := func(body string, want int, result any) { t.Helper(); call("POST", "/v1/predict", body, want, result) }
	labeled, queries, _ := points(2, 50)
	var one prediction
	predict(queries[0], http.StatusServiceUnavailable, &one)
	s.send(labeledPoints(1, 300)...)
	r.await("a fit of all labels", fitted(300))
	s.send(queries...)
	fromKafka := s.answers(len(queries))
	var many []prediction
	predict("\ufeff [\n"+strings.Join(append(labeled, "7"), ",\n")+"]", http.StatusOK, &many)
	predict(queries[0], http.StatusOK, &one)
	if len(many) != 51 || many[50].Status != "rejected" {
		t.Fatalf("%+v", many)
	}
	for i, p := range append(many[:50], one) {
		if want := fromKafka[fmt.Sprint("r2-", i%50)]; p.ID != want.ID || !slices.Equal(p.Top, want.Top) {
			t.Errorf("%+v over HTTP, but %+v on Kafka", p, want)
		}
	}
	predict("[]", http.StatusOK, &many)
	predict(`{"x":"high"}`, http.StatusUnprocessableEntity, &one)
	mentions(t, one.Error, `field "x"`)
	predict("", http.StatusUnprocessableEntity, &one)
	predict(`[{"x":1}`, http.StatusBadRequest, nil)
	predict("["+strings.Repeat("{},", 1000)+"{}]", http.StatusRequestEntityTooLarge, nil)
	predict(strings.Repeat(" ", record.MaxBytes+1), http.StatusRequestEntityTooLarge, nil)
	var status struct{ Labels int }
	if call("GET", "/v1/status", "", http.StatusOK, &status); status.Labels != 300 {
		t.Errorf("%d labels after requests that had some", status.Labels)
	}
}

var (
	publicRoutes  = []string{"GET /healthz", "GET /readyz", "GET /metrics"}
	privateRoutes = []string{"GET /", "GET /v1/status", "GET /v1/openapi.yaml", "GET /page/overview", "GET /assets/page.js", "POST /v1/predict", "POST /page/answer"}
)

func expectCodes(t *testing.T, client *http.Client, base string, routes []string, want int, headers ...string) {
	t.Helper()
	for _, route := range routes {
		if code, content := request(client, strings.Replace(route, " ", " "+base, 1), "[]", headers...); code != want {
			t.Errorf("%s with %q gives %d, want %d: %.200s", route, headers, code, want, content)
		}
	}
}

func TestOnLoopbackOtherSitesAreRefused(t *testing.T) {
	r := newStream(t, shared, 1).replica().start()
	r.settled(0)
	base, client := "http://"+r.address, http.DefaultClient
	expectCodes(t, client, base, slices.Concat(publicRoutes, privateRoutes), http.StatusOK, "Host: localhost:9464")
	expectCodes(t, client, base, append(privateRoutes, "GET /metrics"), http.StatusForbidden, "Host: localhost.example:9464")
	expectCodes(t, client, base, privateRoutes[5:], http.StatusForbidden, "Sec-Fetch-Site: same-site")
	expectCodes(t, client, base, privateRoutes[5:], http.StatusForbidden, "Origin: http://other.example")
}

func TestOffLoopbackATokenIsNeeded(t *testing.T) {
	const token = "0123456789abcdef-token"
	s := newStream(t, shared, 1)
	r := s.replica("--set", "log.level=debug")
	_, port, _ := strings.Cut(r.address, ":")
	r.arguments = r.with("--listen", ":"+port)
	r.start().logs("msg=answering")
	expectCodes(t, http.DefaultClient, "http://"+r.address, publicRoutes, http.StatusOK, "Host: sketchd")
	expectCodes(t, http.DefaultClient, "http://"+r.address, privateRoutes, http.StatusForbidden, "Authorization: Bearer ")
	r.stop()

	refuses(t, r.with("--set", "http.token="+token), "SKETCHD_HTTP_TOKEN")
	refuses(t, r.with("--set", "http.token_file="+writeLines(t, []string{"", ""})), "at least 16 characters")
	certificate, key := writeIdentity(t, t.TempDir())
	r.arguments = r.with("--set", "http.token_file="+writeLines(t, []string{token + "\r", ""}), "--set", "http.tls.cert_file="+certificate, "--set", "http.tls.key_file="+key)
	r.start()
	trusting := func() *http.Client {
		return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: must.Have(config.Roots(certificate))}}}
	}
	client, base := trusting(), "https://"+r.address
	eventually(t, "HTTPS", func() bool { code, _ := request(client, "GET "+base+"/readyz", ""); return code == http.StatusOK })
	expectCodes(t, client, base, publicRoutes, http.StatusOK)
	expectCodes(t, client, base, privateRoutes, http.StatusUnauthorized)
	expectCodes(t, client, base, privateRoutes, http.StatusUnauthorized, "Authorization: Bearer "+token[1:])
	expectCodes(t, client, base, privateRoutes, http.StatusOK, "Authorization: Bearer "+token)
	expectCodes(t, client, "https://anyone:"+token+"@"+r.address, privateRoutes, http.StatusOK)
	if _, status := request(client, "GET "+base+"/v1/status", "", "Authorization: Bearer "+token); strings.Contains(status+r.log(), token[1:]) {
		t.Error("the token is in the status or in the log")
	}
	writeIdentity(t, filepath.Dir(certificate))
	expectCodes(t, trusting(), base, publicRoutes, http.StatusOK)
	check(t, os.Remove(key))
	expectCodes(t, trusting(), base, publicRoutes, http.StatusOK)
}

func TestTheDataDirectoryIsPrivateEvenInAnOpenFolder(t *testing.T) {
	address := loopback(freePort())
	r := newReplica(t, "--embedded-broker", address, "--input", "in", "--output", "out")
	check(t, os.Chmod(r.folder, 0o755))
	r.start().settled(0)
	records, file := writeLines(t, labeledPoints(1, 20)), filepath.Join(t.TempDir(), "other.sketch")
	run(t, nil, "sketch", "--spec", pointSpec(t), "--site", "other", "-o", file, records)
	run(t, nil, "import", "--data-dir", r.folder, file)
	entries := must.Have(fs.ReadDir(os.DirFS(r.folder), "."))
	for _, entry := range entries {
		if mode := must.Have(entry.Info()).Mode(); mode&0o077 != 0 || len(entries) < 4 {
			t.Errorf("%s, one of %d, has the mode %v", entry.Name(), len(entries), mode)
		}
	}
}
