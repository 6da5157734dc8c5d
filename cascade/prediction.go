package cascade

import (
	"strconv"

	"github.com/sketchd/sketchd/npclv"
	"github.com/sketchd/sketchd/record"
)

// Status says whether a prediction has a label.
type Status string

// The statuses.
const (
	OK        Status = "ok"
	NotReady  Status = "not_ready"
	Abstained Status = "abstained"
	Rejected  Status = "rejected"
)

// Stage names the stage that gave an answer.
type Stage string

// The stages.
const (
	StageSketch Stage = "sketch"
	StageNPCLV  Stage = "npclv"
)

const topClasses = 3

// Candidate is a class and its probability.
type Candidate struct {
	Label string
	P     float64
}

// Prediction is the answer to one record.
type Prediction struct {
	Status     Status
	Label      string
	Confidence float64
	// Novelty is about the share of known records that look more familiar than this one.
	Novelty float64
	Stage   Stage
	Top     []Candidate
	// SketchLabel is what the first stage alone would have answered, and how sure it was.
	SketchLabel      string
	SketchConfidence float64
	// References are the nearest of the answer's class, or those that voted, if Explain is set.
	References []npclv.Neighbour
	Err        error
}

// AppendJSON appends the prediction for r as it goes on the output topic. A record from no topic has no source.
func (p *Prediction) AppendJSON(dst []byte, r *record.Record) []byte {
	if dst = append(dst, `{"id":`...); r.ID != nil {
		dst = append(dst, r.ID...)
	} else {
		dst = append(dst, "null"...)
	}
	dst = append(append(dst, `,"status":"`...), p.Status...)
	if dst = append(dst, `","label":`...); p.Status == OK {
		dst = record.AppendString(dst, p.Label)
	} else {
		dst = append(dst, "null"...)
	}
	if len(p.Top) > 0 {
		dst = appendProbability(append(dst, `,"confidence":`...), p.Confidence)
		dst = appendProbability(append(dst, `,"novelty":`...), p.Novelty)
		dst = append(append(append(dst, `,"stage":"`...), p.Stage...), `","top":[`...)
		for _, c := range p.Top {
			dst = record.AppendString(append(dst, `{"label":`...), c.Label)
			dst = append(appendProbability(append(dst, `,"p":`...), c.P), "},"...)
		}
		dst[len(dst)-1] = ']'
	}
	if len(p.References) > 0 {
		dst = append(dst, `,"references":[`...)
		for _, n := range p.References {
			dst = record.AppendString(append(append(append(dst, `{"id":`...), n.ID...), `,"label":`...), n.Label)
			dst = append(strconv.AppendFloat(append(dst, `,"distance":`...), n.Distance, 'f', 4, 64), "},"...)
		}
		dst[len(dst)-1] = ']'
	}
	if p.Err != nil {
		dst = record.AppendString(append(dst, `,"error":`...), p.Err.Error())
	}
	if r.Source.Topic == "" {
		return append(dst, '}')
	}
	dst = record.AppendString(append(dst, `,"source":{"topic":`...), r.Source.Topic)
	dst = strconv.AppendInt(append(dst, `,"partition":`...), int64(r.Source.Partition), 10)
	dst = strconv.AppendInt(append(dst, `,"offset":`...), r.Source.Offset, 10)
	return append(dst, "}}"...)
}

// appendProbability writes four decimals, rounded down so that probabilities never sum past 1.
func appendProbability(dst []byte, p float64) []byte {
	n := int(p * 1e4)
	return append(dst, byte('0'+n/10000), '.', byte('0'+n/1000%10), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10))
}
