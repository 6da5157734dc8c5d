package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sketchd/sketchd/internal/must"
)

// checks runs check with the replica's settings, and expects an exit code and phrases.
func (r *replica) checks(passes bool, more []string, phrases ...string) {
	r.t.Helper()
	stdout, stderr, err := try(r.t, append([]string{"check"}, r.with(more...)[1:]...)...)
	if (err == nil) != passes {
		r.t.Errorf("check %q: %v\n%s%s", more, err, stdout, stderr)
	}
	mentions(r.t, stdout, phrases...)
}

func TestCheckSaysWhatToFixAndChangesNothing(t *testing.T) {
	s := newStream(t, shared, 2)
	r, flags := s.replica(), strings.Fields
	r.checks(true, nil, "the inputs hold none yet", "will be created")
	s.send(append(labeledPoints(1, 200), "not JSON", deletion)...)
	r.checks(true, nil, "200 of the first 201 records have one; classes: 4", "shop (category), v (vector 3), x (number)", "1 of the first 201 cannot be used")
	r.checks(true, flags("--set label.field=class"), "set label.field", `likely: ["label"`)
	r.checks(false, flags("--set label.feild=x"), "did you mean label.field")
	r.checks(false, flags("--input missing"), "topic missing", "does not exist")
	r.checks(false, flags("--output "+s.in), "has two uses")
	r.checks(false, flags("--listen "+loopback(shared.port)), "give another --listen address")
	r.checks(false, flags("--data-dir "+filepath.Join(writeLines(t, nil), "data")), "a directory that this user can write to")
	r.checks(false, flags("--set kafka.tls.enabled=true"), "kafka.tls")
	newReplica(t, "--brokers", loopback(freePort()), "--input", "a", "--output", "b").checks(false, nil, "no broker answers")
	if topics := must.Have(s.admin.ListTopics(t.Context())); topics.Has(s.out) || topics.Has("missing") || len(must.Have(os.ReadDir(r.folder))) > 0 {
		t.Error("check has created something")
	}
	r.start().settled(200)
	r.checks(true, nil, "in use by a running daemon", "can be written, and is compacted")
	r.stop()
	r.checks(false, flags("--set features.seed=5"), "it was learned with features.seed")
}

func TestCheckTriesTheSpecAndTheStateTopic(t *testing.T) {
	s := newStream(t, shared, 1)
	r, spec := s.replica(), []string{"--spec", pointSpec(t)}
	s.create(s.stateTopic(), 1, map[string]string{"cleanup.policy": "delete"})
	s.send(`{"other":1,"label":"a"}`)
	r.checks(false, spec, "1 of 1 records do not fit it", "its cleanup.policy is delete")
	s.send(append(labeledPoints(1, 20), `{"id":1,"label":"a"}`)...)
	r.checks(true, spec, "1 of 21 records do not fit it")
}
