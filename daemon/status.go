package daemon

import (
	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/join"
	"github.com/sketchd/sketchd/site"
)

// Status describes a data directory and, if it runs, its daemon.
type Status struct {
	Kind string `json:"kind"`
	// Digest and Spec are nil until the spec is fixed.
	Digest  *string           `json:"digest"`
	Spec    *features.Summary `json:"spec"`
	WarmUp  int               `json:"warm_up_records"`
	Labels  int64             `json:"labels"`
	Classes map[string]int64  `json:"classes"`
	// Aliases gives the names in answers of the classes that are renamed, joined or hidden.
	Aliases     cascade.Aliases `json:"aliases,omitempty"`
	Join        join.Counts     `json:"join"`
	DriftAlarms int64           `json:"drift_alarms"`
	References  int             `json:"references"`
	Cluster     string          `json:"cluster"`
	Group       string          `json:"group"`
	// Site is this site's id, and Sites are the others that it has merged.
	Site     string            `json:"site"`
	Sites    []site.Header     `json:"sites"`
	Settings map[string]string `json:"settings"`
	Cursors  []Cursor          `json:"cursors"`
	*Running
}

// Running is the part of a Status that only a running daemon has.
type Running struct {
	Ready         bool             `json:"ready"`
	Waiting       string           `json:"waiting,omitempty"`
	Paused        string           `json:"learning_paused,omitempty"`
	Kernels       string           `json:"kernels"`
	Model         cascade.Summary  `json:"model"`
	Live          *Live            `json:"live"`
	LearnLag      int64            `json:"learn_lag"`
	AnswerLag     int64            `json:"answer_lag"`
	LostOffsets   int64            `json:"lost_offsets"`
	MissingTopics []string         `json:"missing_topics,omitempty"`
	UnknownFields map[string]int64 `json:"unknown_fields"`
}

// Status describes the daemon.
func (d *Daemon) Status() *Status {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	s := d.status()
	if digest := d.classifier.Digest(); digest != "" {
		s.Digest = &digest
	}
	return s
}

// status leaves out the digest, which is costly. The caller holds the mutex.
func (d *Daemon) status() *Status {
	c, p := d.classifier, &d.progress
	s := &Status{
		Kind: "data directory", Spec: c.Spec().Summary(), Labels: c.Labels(), Classes: c.Classes(), References: c.References(),
		Aliases: d.aliases(), Join: d.table.Counts, DriftAlarms: c.DriftAlarms(),
		Cluster: p.Cluster, Group: p.Group, Site: p.Site, Sites: d.siteHeaders, Settings: p.Settings, Cursors: d.cursors(),
	}
	if s.WarmUp, _ = c.WarmUp(); !d.offline {
		s.Running = d.running()
	}
	return s
}

// running needs the mutex held.
func (d *Daemon) running() *Running {
	r := &Running{
		Waiting: d.waitingFor(), Kernels: kernel.Path(), Model: d.classifier.Current().Summary(), Live: d.live.summary(),
		MissingTopics: d.missing, UnknownFields: d.classifier.UnknownFields(),
	}
	if d.pausedAt != nil {
		r.Paused = pauseRemedy
	}
	if r.Ready = r.Waiting == ""; d.consumer != nil {
		r.LostOffsets = d.consumer.Lost()
	}
	d.eachLag(func(_ broker.Partition, learn, answer int64) {
		r.LearnLag, r.AnswerLag = r.LearnLag+learn, r.AnswerLag+answer
	})
	return r
}

// eachLag gives each partition's offsets that wait to be learned, and to be answered by this replica.
// The caller holds the mutex.
func (d *Daemon) eachLag(use func(p broker.Partition, learn, answer int64)) {
	if d.consumer == nil {
		return
	}
	acknowledged := d.output.acknowledged()
	for p, end := range d.consumer.Ends() {
		answer := max(end-acknowledged[p], 0)
		if _, owned := d.answering[p]; !owned && d.answering != nil {
			answer = 0
		}
		use(p, d.unlearned(p, end), answer)
	}
}

// waitingFor names what keeps the daemon from answering, if anything does. The caller holds the mutex.
func (d *Daemon) waitingFor() string {
	switch {
	case !d.connected.Load():
		return "the broker or its own topics"
	case d.awaitsSpec():
		return "the spec: warm-up is full, and the state topic or the sketch topic has not settled one"
	case d.progress.CatchingUp:
		return "the records that it has yet to learn"
	case d.answering == nil && len(d.missing) < len(d.config.AllInputs()):
		return "the consumer group"
	}
	return ""
}
