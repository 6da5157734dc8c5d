package daemon

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/internal/broker"
)

type metrics struct {
	registry                                 *prometheus.Registry
	learned, escalated, deadLetters, skipped prometheus.Counter
	predictions                              *prometheus.CounterVec
	latency, checkpointSeconds               prometheus.Histogram
	refusedSketches                          prometheus.Counter
	checkpointTime, snapshotTime             prometheus.Gauge
}

var statuses = [...]cascade.Status{cascade.OK, cascade.NotReady, cascade.Abstained, cascade.Rejected}

func newMetrics(d *Daemon) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), stateCollector{d})
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	histogram := func(name, help string) prometheus.Histogram {
		return factory.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 17)})
	}
	m := &metrics{
		registry:          registry,
		learned:           counter("sketchd_learned_total", "Labeled records learned."),
		escalated:         counter("sketchd_escalated_total", "Predictions that went through the second stage."),
		deadLetters:       counter("sketchd_dead_letters_total", "Records written to the dead-letter topic."),
		skipped:           counter("sketchd_skipped_total", "Tombstones, and predictions that came back as input."),
		predictions:       factory.NewCounterVec(prometheus.CounterOpts{Name: "sketchd_predictions_total", Help: "Predictions made."}, []string{"status"}),
		latency:           histogram("sketchd_answer_latency_seconds", "From a query's timestamp to its prediction's acknowledgement, for up to 16 queries a batch."),
		checkpointSeconds: histogram("sketchd_checkpoint_duration_seconds", "Time to write a checkpoint."),
		refusedSketches:   counter("sketchd_refused_sketches_total", "Sketches of other sites that were refused."),
		snapshotTime:      factory.NewGauge(prometheus.GaugeOpts{Name: "sketchd_snapshot_timestamp_seconds", Help: "When this replica last published a snapshot."}),
		checkpointTime:    factory.NewGauge(prometheus.GaugeOpts{Name: "sketchd_checkpoint_timestamp_seconds", Help: "When the last checkpoint was written."}),
	}
	m.countAnswers(nil)
	return m
}

func (m *metrics) countAnswers(predictions []cascade.Prediction) {
	for _, status := range statuses {
		count, escalated := 0, 0
		for i := range predictions {
			if p := &predictions[i]; p.Status == status {
				if count++; p.Stage == cascade.StageNPCLV {
					escalated++
				}
			}
		}
		m.predictions.WithLabelValues(string(status)).Add(float64(count))
		m.escalated.Add(float64(escalated))
	}
}

func (m *metrics) countWritten(p *parcel) {
	m.deadLetters.Add(float64(len(p.deadLetters)))
	for i := 0; i < len(p.times); i += (len(p.times) + 15) / 16 {
		m.latency.Observe(max(time.Since(time.UnixMilli(p.times[i])).Seconds(), 0))
	}
}

// stateCollector reads the daemon's state when it is scraped.
type stateCollector struct{ *Daemon }

// Describe sends nothing, which leaves the collector unchecked.
func (stateCollector) Describe(chan<- *prometheus.Desc) {}

func (d stateCollector) Collect(out chan<- prometheus.Metric) {
	for _, metric := range d.collect() {
		out <- metric
	}
}

func (d stateCollector) collect() (collected []prometheus.Metric) {
	add := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		collected = append(collected, prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, value))
	}
	gauge := func(name, help string, value float64) { add(prometheus.GaugeValue, name, help, value, nil) }
	d.mutex.Lock()
	defer d.mutex.Unlock()
	counter := func(name, help string, value int64, labels prometheus.Labels) {
		add(prometheus.CounterValue, name, help, float64(value), labels)
	}
	r, unknown, number := d.running(), int64(0), map[bool]float64{true: 1}
	for _, count := range r.UnknownFields {
		unknown += count
	}
	gauge("sketchd_ready", "1 if the daemon is connected and in its group.", number[r.Ready])
	gauge("sketchd_learning_paused", "1 if a class too many has paused learning.", number[r.Paused != ""])
	gauge("sketchd_labels", "Labeled records in the sketch.", float64(d.classifier.Labels()))
	gauge("sketchd_model_labels", "Labeled records that the answering model covers.", float64(r.Model.Labels))
	gauge("sketchd_classes", "Classes in the sketch.", float64(len(d.classifier.Classes())))
	gauge("sketchd_sites", "Other sites in the sketch.", float64(len(d.siteHeaders)))
	gauge("sketchd_references", "Records that the second stage holds.", float64(d.classifier.References()))
	gauge("sketchd_join_ids", "Ids that a late label can still reach.", float64(d.table.Waiting()))
	counter("sketchd_lost_offsets_total", "Offsets that retention removed before they were read.", r.LostOffsets, nil)
	counter("sketchd_unknown_fields_total", "Values in fields that the spec lacks.", unknown, nil)
	counter("sketchd_drift_alarms_total", "Changes seen in the stream.", d.classifier.DriftAlarms(), nil)
	j := d.table.Counts
	for outcome, count := range map[string]int64{
		"joined": j.Joined, "corrected": j.Corrected, "retracted": j.Retracted, "unmatched": j.Unmatched, "expired": j.Expired, "crowded": j.Crowded,
	} {
		counter("sketchd_join_total", "What became of late labels and of the records that wait for them.", count, prometheus.Labels{"outcome": outcome})
	}
	if live := r.Live; live != nil {
		for by, accuracy := range map[string]float64{"both": live.Accuracy, "sketch": live.SketchAccuracy, "majority": live.Majority, "last_label": live.LastLabel} {
			add(prometheus.GaugeValue, "sketchd_live_accuracy", "Accuracy on the last 1,000 labels, of both stages, the sketch and two baselines.", accuracy, prometheus.Labels{"of": by})
		}
		gauge("sketchd_live_calibration_error", "Expected calibration error on those.", live.ECE)
		for label, class := range live.PerClass {
			add(prometheus.GaugeValue, "sketchd_live_precision", "A class's precision on those.", class.Precision, prometheus.Labels{"class": label})
			add(prometheus.GaugeValue, "sketchd_live_recall", "A class's recall on those.", class.Recall, prometheus.Labels{"class": label})
		}
	}
	d.eachLag(func(p broker.Partition, learn, answer int64) {
		for cursor, lag := range map[string]int64{"learn": learn, "answer": answer} {
			labels := prometheus.Labels{"topic": p.Topic, "partition": strconv.Itoa(int(p.ID)), "cursor": cursor}
			add(prometheus.GaugeValue, "sketchd_lag_offsets", "Offsets between a cursor and its partition's end.", float64(lag), labels)
		}
	})
	return collected
}
