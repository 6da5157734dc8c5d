package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"
	"unicode/utf8"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
)

// naming is the aliases of the classes. Among replicas, the one that was changed last holds.
type naming struct {
	Changed int64           `json:"changed"` // in nanoseconds since 1970
	Aliases cascade.Aliases `json:"aliases"`
}

// aliases needs the mutex held.
func (d *Daemon) aliases() cascade.Aliases { return d.progress.Naming.Aliases }

// rename gives a class, and all that are joined with it, a name in answers. The argument "show" undoes that.
func (d *Daemon) rename(ctx context.Context, r Request) error {
	class, name := string(record.Canonical([]byte(r.Arguments.Get("class")))), string(record.Canonical([]byte(r.Arguments.Get("name"))))
	if len(name) > record.MaxLabelBytes || !utf8.ValidString(name) {
		return fmt.Errorf("the name must be UTF-8, of at most %d bytes", record.MaxLabelBytes)
	}
	if err := d.awaitEntry(ctx); err != nil || !d.offline && !d.entered.Load() {
		return errors.New("the daemon has not reached its brokers: try again when it has, or stop it first")
	}
	d.mutex.Lock()
	old, next, found := d.aliases(), merged(d.aliases(), nil), false
	for label := range d.classifier.Classes() {
		if label == class || old.Name(label) == class && class != "" {
			if next[label], found = name, true; r.Arguments.Has("show") {
				next[label] = label
			}
		}
	}
	maps.DeleteFunc(next, func(label, name string) bool { return label == name })
	if found {
		d.progress.Naming = naming{max(time.Now().UnixNano(), d.progress.Naming.Changed+1), next}
		d.classifier.SetAliases(next)
	}
	progress := d.encodeProgress()
	d.mutex.Unlock()
	switch {
	case !found:
		return fmt.Errorf("there is no class %q", class)
	case d.offline:
		return d.store.Apply(map[string]map[string][]byte{progressSection: {progressKey: progress}})
	}
	signal(d.group.nudge)
	d.checkpointSoon(ctx)
	return nil
}

// shareNaming takes the group's aliases or gives it this replica's, whichever are newer.
func (g *group) shareNaming(ctx context.Context) error {
	var newest naming
	for _, note := range g.board.Notes("classes/") {
		var n naming
		if json.Unmarshal(note.Value, &n) != nil {
			return errors.New("the aliases on the state topic are malformed")
		} else if n.Changed > newest.Changed {
			newest = n
		}
	}
	g.mutex.Lock()
	own := g.progress.Naming
	if newest.Changed > own.Changed {
		g.progress.Naming = newest
		g.classifier.SetAliases(newest.Aliases)
	}
	g.mutex.Unlock()
	if own.Changed > newest.Changed {
		return g.board.Propose(ctx, "classes", must.Have(json.Marshal(own)))
	}
	return nil
}
