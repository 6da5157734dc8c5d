package sketch

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/sketchd/sketchd/internal/kernel"
)

type sample struct {
	features kernel.Matrix[int16]
	classes  []int
}

// draw returns vectors of three classes. Every fifth is sparse.
func draw(seed uint64, n, size int) sample {
	rng, s := rand.New(rand.NewPCG(seed, 1)), sample{features: kernel.NewMatrix[int16](n, size)}
	for i := range n {
		class, shared := min(i%4, 2), rng.NormFloat64()
		s.classes = append(s.classes, class)
		for j := range size {
			if i%5 != 0 || rng.IntN(20) == 0 {
				s.features.Row(i)[j] = int16(300 + 60*math.Sin(float64(j*(class+1))) + 70*shared + 80*rng.NormFloat64())
			}
		}
	}
	return s
}

func (s sample) sketch(rows []int) *Sketch {
	sketch := New(s.features.Cols)
	for _, i := range rows {
		sketch.Add(fmt.Sprint(s.classes[i]), s.features.Row(i))
	}
	return sketch
}

func upTo(n int) (rows []int) {
	for i := range n {
		rows = append(rows, i)
	}
	return rows
}

func encode(s *Sketch) []byte {
	var out bytes.Buffer
	_ = s.Encode(&out)
	return out.Bytes()
}

func TestAnyOrderAndSplitGiveOneDigest(t *testing.T) {
	const n = 2500
	data, rng := draw(1, n, 75), rand.New(rand.NewPCG(2, 2))
	want := data.sketch(upTo(n)).Digest()
	for range 10 {
		total := New(75)
		for rows := rng.Perm(n); len(rows) > 0; {
			cut := 1 + rng.IntN(len(rows))
			encoded := encode(data.sketch(rows[:cut]))
			part, err := Decode(bytes.NewReader(encoded), 75)
			if err != nil || part.EncodedSize() != len(encoded) {
				t.Fatal(err)
			}
			total.Merge(part)
			rows = rows[cut:]
		}
		if total.Digest() != want {
			t.Fatal("the digests differ")
		}
	}
	if data.sketch(upTo(n-1)).Digest() == want {
		t.Error("a missing vector leaves the digest as it was")
	}
}

// oracle returns −(f−μₖ)ᵀ(W/n + ridge·I)⁻¹(f−μₖ)/2 + log(nₖ/n) in float64, W being the scatter of the rows.
// The class short lacks one row, and is corrected for that.
func (s sample) oracle(rows []int, short int, n, ridge float64, f []int16) []float64 {
	vector := func(f []int16) *mat.VecDense {
		v := mat.NewVecDense(len(f), nil)
		for j, x := range f {
			v.SetVec(j, float64(x))
		}
		return v
	}
	var counts [3]float64
	var means [3]mat.VecDense
	for _, i := range rows {
		c := s.classes[i]
		if counts[c]++; counts[c] == 1 {
			means[c].ReuseAsVec(len(f))
		}
		means[c].ScaleVec(1-1/counts[c], &means[c])
		means[c].AddScaledVec(&means[c], 1/counts[c], vector(s.features.Row(i)))
	}
	covariance := mat.NewSymDense(len(f), nil)
	for j := range f {
		covariance.SetSym(j, j, ridge)
	}
	var d, solved mat.VecDense
	for _, i := range rows {
		d.SubVec(vector(s.features.Row(i)), &means[s.classes[i]])
		covariance.SymRankOne(covariance, 1/n, &d)
	}
	var scores []float64
	for k := range means {
		d.SubVec(vector(f), &means[k])
		if err := solved.SolveVec(covariance, &d); err != nil {
			panic(err)
		}
		distance := mat.Dot(&d, &solved)
		if k == short {
			counts[k]++
			distance *= 1 - 1/counts[k]/counts[k]
		}
		scores = append(scores, math.Log(counts[k]/n)-distance/2)
	}
	return scores
}

func TestDiscriminantAndItsHeldOutScoresMatchGonum(t *testing.T) {
	for _, shape := range [][2]int{{400, 33}, {40, 70}} {
		n, size := shape[0], shape[1]
		data := draw(3, n, size)
		moments := data.sketch(upTo(n)).Moments()
		trace, factor := moments.Variance(), moments.Factor([]int{size})
		head := Discriminant(moments.Means, factor)
		var scores floats
		head.Score(&scores, data.features)
		heldOut := head.HeldOut(scores, data.features, data.classes)
		for i := range 12 {
			compare := func(name string, got []float32, rows []int, short int) {
				want := data.oracle(rows, short, float64(n), factor.Shrinkage*trace/float64(size), data.features.Row(i))
				for k := range want {
					if math.Abs(float64(got[k]-got[0])-(want[k]-want[0])) > 0.01 {
						t.Errorf("%s, n = %d, row %d: %v, want %v up to a constant", name, n, i, got, want)
					}
				}
			}
			compare("scores", scores.Row(i), upTo(n), -1)
			compare("held out", heldOut.Row(i), slices.Delete(upTo(n), i, i+1), data.classes[i])
		}
	}
}

// The cost of λ is held against the marginal likelihood written out with n×n matrices.
func TestShrinkageCostIsTheEvidence(t *testing.T) {
	const n, size = 120, 20
	data := draw(4, n, size)
	s := newShrinker(data.sketch(upTo(n)).Moments(), []int{size})
	x, y := mat.NewDense(n, size, nil), mat.NewDense(n, 3, nil)
	x.Apply(func(i, j int, _ float64) float64 { return float64(data.features.Row(i)[j]) - s.center[j] }, x)
	y.Apply(func(i, k int, v float64) float64 {
		if data.classes[i] == k {
			v = 1
		}
		return (v - s.Prior(k)) / math.Sqrt(float64(s.Counts[k]))
	}, y)
	for power := -3; power <= 1; power++ {
		trial := s.try(power, nil)
		factor, got := trial.Factor, trial.cost
		var covariance, solved, residual mat.Dense
		covariance.Mul(x, x.T())
		covariance.Scale(1/(n*factor.Shrinkage*s.variances[0]), &covariance)
		covariance.Add(&covariance, mat.NewDiagDense(n, slices.Repeat([]float64{1}, n)))
		if err := solved.Solve(&covariance, y); err != nil {
			t.Fatal(err)
		}
		residual.Mul(y.T(), &solved)
		if logDet, _ := mat.LogDet(&covariance); math.Abs(got-(n-1)*math.Log(residual.Trace())-logDet) > 0.01 {
			t.Errorf("λ = %v: cost %v, want %v", factor.Shrinkage, got, (n-1)*math.Log(residual.Trace())+logDet)
		}
	}
}

func TestDecodeRefusesWhatCannotBe(t *testing.T) {
	good := encode(draw(5, 8, 2).sketch(upTo(8)))
	const count, sum = 25, 33
	for name, change := range map[string][2]int{
		"size": {0, 3}, "classes": {8, 1 << 40}, "negative count": {count, -1}, "sum": {sum, 1 << 30}, "square": {len(good) - 8, 5}, "product": {len(good) - 16, 1 << 40},
	} {
		bad := bytes.Clone(good)
		binary.LittleEndian.PutUint64(bad[change[0]:], uint64(change[1]))
		if _, err := Decode(bytes.NewReader(bad), 2); err == nil {
			t.Errorf("a wrong %s passes", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(encode(draw(5, 8, 2).sketch(upTo(8))))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		s, err := Decode(bytes.NewReader(encoded), 2)
		if err != nil || s.Count() == 0 {
			return
		}
		if moments := s.Moments(); !bytes.HasPrefix(encoded, encode(s)) || math.IsNaN(Discriminant(moments.Means, moments.Factor([]int{2})).bias[0]) {
			t.Fatal("it does not encode as it came, or gives no head")
		}
	})
}

func TestCopiesAreOfTheMomentAtWhichTheyWereAskedFor(t *testing.T) {
	const half = 2*kernel.GramRows + 7
	data := draw(5, 2*half, 130)
	s := data.sketch(upTo(half))
	encoded, moments, clone := s.StartEncode(), s.Moments(), s.Clone()
	for i := half; i < 2*half; i++ {
		s.Add(fmt.Sprint(data.classes[i]), data.features.Row(i))
	}
	s.Remove("0", data.features.Row(0))
	then := data.sketch(upTo(half))
	if fmt.Sprintf("%x", sha256.Sum256(slices.Concat(encoded()...))) != then.Digest() || clone.Digest() != then.Digest() || moments.Variance() != then.Moments().Variance() {
		t.Error("a copy holds later changes")
	}
	if s.Digest() != data.sketch(upTo(2 * half)[1:]).Digest() {
		t.Error("the sketch lost changes that came during a copy")
	}
}
