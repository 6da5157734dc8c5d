package npclv

import (
	"math"
	"slices"

	"github.com/sketchd/sketchd/internal/kernel"
)

// RecentRecords is how many of the last labeled records are kept.
const RecentRecords = 1024

// Recent is the last labeled records at some moment, oldest first. It never changes.
type Recent []*Reference

// Window keeps the last labeled records. It is not safe for concurrent use.
type Window struct {
	recent Recent
	unseen int // so many of the newest have not been handed out
}

// NewWindow returns one that starts with the records.
func NewWindow(recent Recent) Window { return Window{recent: recent} }

// Recent returns the records as they are now.
func (w *Window) Recent() Recent {
	w.unseen = 0
	return w.recent
}

// Add takes over a reference. It returns the one that this pushes out if nobody has seen that, and otherwise nil.
func (w *Window) Add(added *Reference) (spare *Reference) {
	if w.unseen++; w.unseen > RecentRecords {
		spare = w.recent[0]
	}
	w.recent = append(w.recent[max(len(w.recent)-RecentRecords+1, 0):], added)
	return spare
}

// Remove takes out the record with that serial.
func (w *Window) Remove(serial int64) {
	w.recent = slices.DeleteFunc(slices.Clone(w.Recent()), func(r *Reference) bool { return r.Serial == serial })
}

// Since returns those after a serial.
func (r Recent) Since(serial int64) Recent {
	return r[max(slices.IndexFunc(r, func(reference *Reference) bool { return reference.Serial > serial }), 0):]
}

// Recency is what the last labeled records say for a class.
type Recency struct {
	// Shares holds its part of the last label, of the last few, and of the last few dozen.
	Shares [3]float64
	// Costs holds the log distance of its nearest record, plus a price for age that is high and one that is low.
	Costs [2]float64
	// Trend is its share as a line through the last few dozen keys predicts it.
	Trend float64
}

// Recencies returns that of each label for a key.
func (r Recent) Recencies(labels []string, key []int16) []Recency {
	const depth, floor, farthest = 128, 16, 20
	r = r[max(len(r)-depth, 0):]
	found, trend := slices.Repeat([]Recency{{Costs: [2]float64{farthest, farthest}}}, len(labels)), r.trendWeights(key)
	weights := [3]float64{1, 0.3, 0.04}
	for i, reference := range slices.Backward(r) {
		if at := slices.Index(labels, reference.Label); at >= 0 {
			f, age, distance := &found[at], float64(len(r)-1-i), 0
			for j, v := range reference.Key {
				distance += int(v-key[j]) * int(v-key[j])
			}
			for j, weight := range weights {
				f.Shares[j] += weight
			}
			cost := kernel.Log(float64(distance + floor))
			f.Costs, f.Trend = [2]float64{min(f.Costs[0], cost+age/8), min(f.Costs[1], cost+age/96)}, f.Trend+trend[i]
		}
		weights = [3]float64{0, 0.7 * weights[1], 0.96 * weights[2]}
	}
	return found
}

// trendWeights returns what each record's label counts for at the key, under a ridge regression that forgets.
// They are 0 for keys that are too long for so few records.
func (r Recent) trendWeights(key []int16) []float64 {
	const longest, forget, ridge = 64, 0.97, 0.1 * 64 * 64 // a tenth of a standard deviation, squared
	weights, n := make([]float64, len(r)), len(key)+1
	if len(key) > longest || len(r) == 0 {
		return weights
	}
	// Around the key, the prediction is the intercept, which is the last column.
	rows, normal := kernel.NewMatrix[float32](len(r), n), kernel.NewMatrix[float32](n, n)
	root := float32(1)
	for i, reference := range slices.Backward(r) {
		row := rows.Row(i)
		for j, v := range reference.Key {
			row[j] = root * float32(v-key[j])
		}
		row[n-1], root = root, root*float32(math.Sqrt(forget))
	}
	kernel.AddProduct(normal, 1, rows.T(), rows)
	solution := kernel.NewMatrix[float32](n, 1)
	for j := range key {
		normal.Row(j)[j] += ridge
	}
	if solution.Row(n - 1)[0] = 1; !kernel.Cholesky(normal) {
		return weights
	}
	kernel.SolveLower(normal, solution)
	kernel.SolveUpper(normal, solution)
	for i := range r {
		row, product := rows.Row(i), float32(0)
		for j, v := range row {
			product += v * solution.Data[j*solution.RowStride]
		}
		weights[i] = float64(row[n-1] * product)
	}
	return weights
}
