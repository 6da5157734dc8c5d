package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/features"
	"github.com/sketchd/sketchd/internal/broker"
	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/store"
)

// Status describes a data directory and, if it runs, its daemon.
type Status struct {
	Kind string `json:"kind"`
	// Digest and Spec are nil until the spec is fixed.
	Digest     *string           `json:"digest"`
	Spec       *features.Summary `json:"spec"`
	WarmUp     int               `json:"warm_up_records"`
	Labels     int64             `json:"labels"`
	Classes    map[string]int64  `json:"classes"`
	References int               `json:"references"`
	Cluster    string            `json:"cluster"`
	Group      string            `json:"group"`
	Settings   map[string]string `json:"settings"`
	Cursors    []Cursor          `json:"cursors"`
	*Running
}

// Running is the part of a Status that only a running daemon has.
type Running struct {
	Ready         bool             `json:"ready"`
	Waiting       string           `json:"waiting,omitempty"`
	Kernels       string           `json:"kernels"`
	Model         cascade.Summary  `json:"model"`
	Live          *Live            `json:"live"`
	LearnLag      int64            `json:"learn_lag"`
	AnswerLag     int64            `json:"answer_lag"`
	LostOffsets   int64            `json:"lost_offsets"`
	MissingTopics []string         `json:"missing_topics,omitempty"`
	UnknownFields map[string]int64 `json:"unknown_fields"`
}

func statusOf(classifier *cascade.Classifier, p *progress) *Status {
	s := &Status{
		Kind: "data directory", Spec: classifier.Spec().Summary(), Labels: classifier.Labels(), Classes: classifier.Classes(),
		References: classifier.References(), Cluster: p.Cluster, Group: p.Group, Settings: p.Settings, Cursors: p.Cursors,
	}
	if digest := classifier.Digest(); digest != "" {
		s.Digest = &digest
	}
	s.WarmUp, _ = classifier.WarmUp()
	return s
}

// Status describes the daemon.
func (d *Daemon) Status() *Status {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	s := statusOf(d.classifier, &d.progress)
	s.Cursors, s.Running = cursorsOf(d.progress.learned, d.output.acknowledged()), d.running()
	return s
}

// running needs the mutex held.
func (d *Daemon) running() *Running {
	r := &Running{
		Waiting: d.waitingFor(), Kernels: kernel.Path(), Model: d.classifier.Current().Summary(), Live: d.live.summary(),
		MissingTopics: d.missing, UnknownFields: d.classifier.UnknownFields(),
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
		use(p, max(end-d.progress.learned[p], 0), answer)
	}
}

// waitingFor names what keeps the daemon from answering, if anything does. The caller holds the mutex.
func (d *Daemon) waitingFor() string {
	switch {
	case !d.connected.Load():
		return "the broker or the output topics"
	case d.answering == nil && len(d.missing) < len(d.config.Inputs):
		return "the consumer group"
	}
	return ""
}

// Inspect describes a data directory. If a daemon holds it, that one is asked.
func Inspect(ctx context.Context, folder string) (*Status, error) {
	if response, err := controlRequest(ctx, folder, "/v1/status"); err == nil {
		defer response.Body.Close()
		status := new(Status)
		return status, json.NewDecoder(response.Body).Decode(status)
	}
	contents, err := store.Read(folder)
	if errors.Is(err, store.ErrLocked) {
		return nil, fmt.Errorf("data directory %s is locked by a running sketchd: ask that one's /v1/status, or stop it", folder)
	} else if err != nil {
		return nil, err
	}
	p, err := readProgress(contents)
	if err != nil {
		return nil, err
	}
	options := cascade.DefaultOptions()
	options.LabelField = p.Settings["label.field"]
	classifier, _, err := restoreClassifier(options, contents)
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", folder, err)
	}
	return statusOf(classifier, &p), nil
}
