// Package spread learns from few labels and many unlabeled records. It spreads the labels over a graph of
// nearest neighbours, and fits a linear discriminant to the guesses. It assumes nothing about the classes' shares.
package spread

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/sketch"
)

// Problem is labeled records, followed by unlabeled ones.
type Problem struct {
	Source        Source
	Records, Size int
	// Labels holds the class of each labeled record, from 0 to Classes−1.
	Labels  []int
	Classes int
	// Views is how many records in a row stand for each label: the labeled one, then slight changes of it.
	Views int
	// Abandoned is asked now and then whether the result is still wanted.
	Abandoned func() bool
}

// Solve returns the classifier, and the scores that each labeled record gets when its label is held out.
// It returns nil if it was abandoned.
func (p *Problem) Solve() (linear *sketch.Linear, heldOut kernel.Matrix[float32]) {
	e := embed(p.Source, p.Records, p.Size)
	if p.Abandoned() {
		return nil, heldOut
	}
	g, heldOut := newGraph(e), kernel.NewMatrix[float32](len(p.Labels), p.Classes)
	// A class's labels are dealt to the folds in turn.
	const folds = 5
	foldOf, dealt := make([]int, len(p.Labels)), make([]int, p.Classes)
	for i, class := range p.Labels {
		foldOf[i], dealt[class] = (class+dealt[class])%folds, dealt[class]+1
	}
	var d discriminant
	// Guesses get better with the labels, and need less of a ridge.
	ease := math.Pow(min(5*float64(p.Classes)/float64(len(p.Labels)), 1), 0.6)
	for fold := range folds + 1 { // the last holds nothing out
		if p.Abandoned() {
			return nil, heldOut
		}
		known := kernel.NewMatrix[float32](p.Records, p.Classes)
		for i, class := range p.Labels {
			for view := 0; view < p.Views && (foldOf[i] != fold || dealt[class] == 1); view++ {
				known.Row(i*p.Views + view)[class] = 1
			}
		}
		d = fitDiscriminant(e.points, p.guess(e, g, known), e.ridge()*ease)
		scores := d.score(e.points.Slice(0, len(p.Labels)*p.Views, 0, e.points.Cols))
		for i := range p.Labels {
			if foldOf[i] == fold {
				copy(heldOut.Row(i), scores.Row(i*p.Views))
			}
		}
	}
	return &sketch.Linear{Weights: product(d.weights.T(), e.basis.T()), Origin: e.mean, Bias: d.bias}, heldOut
}

// guess returns each record's weight in each class. It multiplies two opinions: the labels, spread far, and
// a discriminant of the labels alone, smoothed over near neighbours.
func (p *Problem) guess(e *embedding, g graph, known floats) floats {
	const labelWeight = 4
	// The more labels there are, the less far each needs to reach.
	far, near := max(0.975-0.002*float64(len(p.Labels)/p.Classes), 0.85), 0.65
	labeled := len(p.Labels) * p.Views
	beliefs := fitDiscriminant(e.points.Slice(0, labeled, 0, e.points.Cols), known.Slice(0, labeled, 0, p.Classes), 2*e.noise).score(e.points)
	softmax(beliefs)
	impose := func(m floats) {
		for i := range labeled {
			if class := p.Labels[i/p.Views]; known.Row(i)[class] > 0 {
				clear(m.Row(i))
				m.Row(i)[class] = labelWeight
			}
		}
	}
	impose(beliefs)
	guesses, smoothed, mass := g.diffuse(known, far), g.diffuse(beliefs, near), make([]float32, p.Classes)
	for i := range p.Records {
		row, total := guesses.Row(i), float32(0)
		for k, v := range smoothed.Row(i) {
			row[k] = (max(row[k], 0) + 1e-12) * float32(math.Sqrt(float64(max(v, 1e-12))))
			total += row[k]
		}
		kernel.Scale(row, 1/total)
		kernel.AddScaled(mass, row, 1)
	}
	evenOut(mass)
	for i := range p.Records {
		row := guesses.Row(i)
		for k := range row {
			row[k] *= mass[k]
		}
		class, best, second := topTwo(row)
		clear(row)
		row[class] = (best - second) / best * (best - second) / best
	}
	impose(guesses)
	return guesses
}

// evenOut turns the classes' masses into factors that correct them. Labels that happen to sit at hubs make masses
// differ by about a quarter, and that is taken out. Far larger differences are real, and stay.
func evenOut(mass []float32) {
	const chance = 0.25
	logs := make([]float64, len(mass))
	for k, m := range mass {
		logs[k] = math.Log(float64(m))
	}
	strength := min(chance*chance/stat.Variance(logs, nil), 1)
	for k := range mass {
		mass[k] = float32(math.Exp(-strength * logs[k]))
	}
}

func topTwo(row []float32) (class int, best, second float32) {
	best, second = float32(math.Inf(-1)), float32(math.Inf(-1))
	for k, v := range row {
		if v > best {
			class, best, second = k, v, best
		} else if v > second {
			second = v
		}
	}
	return class, best, second
}

// softmax turns scores into beliefs in which the best class usually leads by 1.5 nats.
func softmax(scores floats) {
	leads := make([]float32, scores.Rows)
	for i := range leads {
		_, best, second := topTwo(scores.Row(i))
		leads[i] = best - second
	}
	slices.Sort(leads)
	sharpness := 1.5 / (leads[len(leads)/2] + 1e-9)
	for i := range scores.Rows {
		row, total := scores.Row(i), float32(0)
		_, best, _ := topTwo(row)
		for k, v := range row {
			row[k] = float32(math.Exp(float64(max(sharpness*(v-best), -25))))
			total += row[k]
		}
		kernel.Scale(row, 1/total)
	}
}

// discriminant scores points·weights + bias.
type discriminant struct {
	weights floats
	bias    []float32
}

// fitDiscriminant gives point i the weight members(i, k) in class k.
func fitDiscriminant(points, members floats, ridge float64) discriminant {
	counts, weighted := make([]float32, members.Cols), kernel.NewMatrix[float32](points.Rows, points.Cols)
	var total float32
	for i := range points.Rows {
		_, weight, _ := topTwo(members.Row(i))
		total += weight
		kernel.AddScaled(counts, members.Row(i), 1)
		kernel.AddScaled(weighted.Row(i), points.Row(i), weight)
	}
	sums, means := product(members.T(), points), kernel.NewMatrix[float32](points.Cols, members.Cols)
	for k, count := range counts {
		for j, sum := range sums.Row(k) {
			means.Row(j)[k] = sum / count
		}
	}
	covariance := kernel.NewMatrix[float32](points.Cols, points.Cols)
	kernel.AddProduct(covariance, 1/total, points.T(), weighted)
	kernel.AddProduct(covariance, -1/total, means, sums)
	factor(covariance, ridge)
	d := discriminant{weights: means}
	d.weights.Data = slices.Clone(means.Data)
	kernel.SolveLower(covariance, d.weights)
	kernel.SolveUpper(covariance, d.weights)
	for k, count := range counts {
		d.bias = append(d.bias, float32(math.Log(float64(count/total))))
		for j := range points.Cols {
			d.bias[k] -= d.weights.Row(j)[k] * means.Row(j)[k] / 2
		}
	}
	return d
}

func (d discriminant) score(points floats) floats {
	scores := product(points, d.weights)
	for i := range scores.Rows {
		kernel.AddScaled(scores.Row(i), d.bias, 1)
	}
	return scores
}
