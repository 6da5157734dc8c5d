package kernel

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// Sizes on either side of each tile and block edge.
var awkward = []int{1, 2, 5, 6, 7, 15, 16, 17, 31, 97, 127, 129, 385}

func onEachPath(t *testing.T, test func(t *testing.T, rng *rand.Rand)) {
	best := active
	defer func() { active = best }()
	for _, active = range paths {
		t.Run(active.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

func randomFloats(rng *rand.Rand, rows, cols int) Matrix[float32] {
	m := NewMatrix[float32](rows, cols)
	for i := range m.Data {
		m.Data[i] = float32(rng.NormFloat64())
	}
	return m
}

func randomInts(rng *rand.Rand, rows, cols int) Matrix[int16] {
	m := NewMatrix[int16](rows, cols)
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = int16(rng.IntN(2*Amplitude+1) - Amplitude)
		}
	}
	return m
}

func columnsOf(m Matrix[int16]) *Columns {
	c := NewColumns(m.Rows, m.Cols)
	for i := range m.Rows {
		c.Set(i, m.Row(i))
	}
	return c
}

func dense(m Matrix[float32]) *mat.Dense {
	d := mat.NewDense(m.Rows, m.Cols, nil)
	d.Apply(func(i, j int, _ float64) float64 { return float64(m.Data[i*m.RowStride+j*m.ColStride]) }, d)
	return d
}

func pick(rng *rand.Rand) int { return awkward[rng.IntN(len(awkward))] }

func TestAddProductMatchesGonumAndStaysInItsView(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		for trial := range 120 {
			m, k, n := pick(rng), pick(rng), pick(rng)
			a, b := randomFloats(rng, m, k), randomFloats(rng, k, n)
			if trial&1 != 0 {
				a = randomFloats(rng, k, m).T()
			}
			if trial&2 != 0 {
				b = randomFloats(rng, n, k).T()
			}
			framed := randomFloats(rng, m+8, n+20)
			want := dense(framed)
			var product mat.Dense
			product.Mul(dense(a), dense(b))
			product.Scale(-0.5, &product)
			inner := want.Slice(1, m+1, 1, n+1).(*mat.Dense)
			inner.Add(inner, &product)
			AddProduct(framed.Slice(1, m+1, 1, n+1), -0.5, a, b)
			if !mat.EqualApprox(dense(framed), want, 1e-4) {
				t.Fatalf("%d×%d×%d differs", m, k, n)
			}
		}
	})
}

func TestCholeskySolvesAsGonumDoes(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range awkward {
			x, a, b := randomFloats(rng, 2*n+3, n), NewMatrix[float32](n, n), randomFloats(rng, n, pick(rng))
			AddProduct(a, 1, x.T(), x)
			var want mat.Dense
			if err := want.Solve(dense(a), dense(b)); err != nil {
				t.Fatal(err)
			}
			if !Cholesky(a) {
				t.Fatalf("order %d: not positive definite", n)
			}
			SolveLower(a, b)
			SolveUpper(a, b)
			if !mat.EqualApprox(dense(b), &want, 1e-5) {
				t.Fatalf("order %d differs", n)
			}
		}
		if Cholesky(NewMatrix[float32](40, 40)) {
			t.Error("a zero matrix was factored")
		}
	})
}

func TestProjectIsExactForDenseAndSparseRows(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		var got Matrix[int32]
		for trial := range 60 {
			length := pick(rng)
			x, vectors := randomInts(rng, pick(rng), length), randomInts(rng, pick(rng), length)
			for k := 0; k < len(x.Data) && trial%2 == 0; k++ {
				x.Data[k] *= int16(rng.IntN(20) / 19)
			}
			for j := 0; j < vectors.Rows && trial%3 == 0; j++ { // whole panels then have zeros at their ends
				clear(vectors.Row(j)[:length/3+rng.IntN(length/8+1)])
				clear(vectors.Row(j)[length-j/Lanes%2*rng.IntN(length/2+1)-trial%9/6*(length/2):])
			}
			columnsOf(vectors).Project(&got, x)
			for i := range x.Rows {
				for j := range vectors.Rows {
					var want int32
					for k, v := range x.Row(i) {
						want += int32(v) * int32(vectors.Row(j)[k])
					}
					if got.Row(i)[j] != want {
						t.Fatalf("length %d, (%d, %d): %d, want %d", length, i, j, got.Row(i)[j], want)
					}
				}
			}
		}
	})
}

func TestGramIsExactForEveryKindOfVector(t *testing.T) {
	// Each turns a random value into an element of vector r. Those that never vary would overflow first.
	kinds := []func(v int16, r int) int16{
		func(v int16, _ int) int16 { return v },
		func(int16, int) int16 { return -Amplitude },
		func(v int16, _ int) int16 { return v % (SmallAmplitude + 1) },
		func(int16, int) int16 { return SmallAmplitude },
		func(v int16, r int) int16 { return v % (SmallAmplitude + 1 + int16(r%2)) },
		func(v int16, _ int) int16 { return v * (1 - min(v&15, 1)) },
		func(v int16, _ int) int16 { return (v&1*2 - 1) * SmallAmplitude },
	}
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		for trial, n := range slices.Concat(awkward, slices.Repeat([]int{50}, len(kinds))) {
			f := randomInts(rng, 2*GramRows+pick(rng), n)
			got, want, buffer := make([]int64, n*(n+1)/2), make([]int64, n*(n+1)/2), NewGramBuffer(n)
			sum, wantSum := make([]int64, n), make([]int64, n)
			for r := range f.Rows {
				row, at, kind := f.Row(r), 0, kinds[trial%len(kinds)]
				if trial < len(awkward) {
					kind = kinds[rng.IntN(len(kinds))]
				}
				for j, v := range row {
					row[j] = kind(v, r)
				}
				if buffer.Add(row, sum) || r == 40 {
					buffer.Flush(got)
				}
				for i, x := range row {
					wantSum[i] += int64(x)
					for _, y := range row[i:] {
						want[at] += int64(x) * int64(y)
						at++
					}
				}
			}
			if buffer.Flush(got); !slices.Equal(got, want) || !slices.Equal(sum, wantSum) || !buffer.IsEmpty() {
				t.Fatalf("trial %d, of order %d, differs", trial, n)
			}
		}
	})
}

func TestCosSinAtEveryAngle(t *testing.T) {
	phases := make([]int32, 1<<16+5)
	for i := range phases {
		phases[i] = int32(i)<<(PhaseBits-16) - int32(i%7)<<PhaseBits
	}
	cos, sin := make([]int16, len(phases)), make([]int16, len(phases))
	for _, a := range []int16{Amplitude, SmallAmplitude} {
		CosSin(cos, sin, phases, a)
		for i := range phases {
			wantSin, wantCos := math.Sincos(2 * math.Pi * float64(i) / (1 << 16))
			if math.Abs(float64(cos[i])-float64(a)*wantCos) > 1 || math.Abs(float64(sin[i])-float64(a)*wantSin) > 1 ||
				max(cos[i], -cos[i]) > a || cos[i] != wave(int16(i), a) || sin[i] != wave(int16(i-1<<14), a) {
				t.Fatalf("angle %d: cos %d, sin %d", i, cos[i], sin[i])
			}
		}
	}
}

func TestCoarseDistancesAreThoseOfRoundedVectors(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		var query CoarseQuery
		for range 50 {
			vectors := randomInts(rng, 1+pick(rng), pick(rng))
			rounded := func(v int16) float64 { return 8 * min(max(math.Floor(float64(v)/8+0.5), -63), 63) }
			want, columns, sparse := make([]int32, vectors.Rows), NewCoarse(vectors.Rows, vectors.Cols), rng.IntN(6)
			for i := range vectors.Cols {
				if rng.IntN(5) < sparse {
					vectors.Row(0)[i] = 0
				}
			}
			query.Set(vectors.Row(0))
			for j := range want {
				for i, v := range vectors.Row(j) {
					want[j] += int32(math.Pow(rounded(v)-rounded(vectors.Row(0)[i]), 2))
				}
				columns.Set(j, vectors.Row(j))
			}
			found := new(Searcher).NearestCoarse(nil, columns, &query, len(want), math.MaxInt32)
			if len(found) != len(want) || slices.ContainsFunc(found, func(n Neighbour) bool { return n.Distance != want[n.Index] }) {
				t.Fatalf("got %v, want %v", found, want)
			}
		}
	})
}

func TestNearestMatchesSorting(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		var searcher Searcher
		for range 100 {
			length, k := RoundUp(pick(rng), 2), pick(rng)
			x, vectors := randomInts(rng, 1, length).Row(0), randomInts(rng, pick(rng), length)
			copy(vectors.Row(0), vectors.Row(vectors.Rows-1))
			want := make([]Neighbour, vectors.Rows)
			for j := range want {
				want[j].Index = j
				for i, v := range vectors.Row(j) {
					want[j].Distance += int32(v-x[i]) * int32(v-x[i])
				}
			}
			slices.SortStableFunc(want, func(a, b Neighbour) int { return cmp.Compare(a.Distance, b.Distance) })
			if got := searcher.Nearest(nil, columnsOf(vectors), x, k, want[0].Distance); !slices.Equal(got, want[:min(k, len(want))]) {
				t.Fatalf("%d of %d: got %v", k, vectors.Rows, got)
			}
			if got := searcher.Nearest(nil, columnsOf(vectors), x, k, want[0].Distance-1); len(got) > 0 {
				t.Fatalf("%v lie out of reach", got)
			}
			chosen := want[:min(Lanes, len(want))]
			for i, row := range searcher.Mutual(columnsOf(vectors), chosen) {
				for j, n := range chosen {
					a, b := vectors.Row(chosen[i].Index), vectors.Row(n.Index)
					if int64(row[j]) != Dot(a, a)-2*Dot(a, b)+Dot(b, b) {
						t.Fatalf("vectors %d and %d lie %d apart", chosen[i].Index, n.Index, row[j])
					}
				}
			}
		}
	})
}

func response(filter []int16, patch []byte, taps []int32, factors ...int16) (r float64) {
	for k, weight := range filter {
		r += float64(weight) * float64(patch[int(taps[k/2])+k%2])
	}
	for _, factor := range factors {
		r = math.Floor(r*float64(factor)/(1<<15) + 0.5)
	}
	return r
}

func TestFiltersPoolTheirRectifiedResponses(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		for _, steps := range awkward[:9] {
			const bias = 40
			pixels, filters, taps := make([]byte, 400), make([][]int16, pick(rng)), make([]int32, steps)
			for i := range pixels {
				pixels[i] = byte(min(max(rng.IntN(500)-120, 0), 255))
			}
			var scales []int16
			for j := range filters {
				filters[j], scales = make([]int16, 2*steps), append(scales, int16(math.MaxInt16-rng.IntN(1+70*j)))
				for range FilterSum / 2 { // the first filters put all on few weights, and so reach the limit of 16 bits
					filters[j][2*rng.IntN(min(j+1, steps))]++
					filters[j][2*rng.IntN(min(j+1, steps))+1]--
				}
			}
			origins, gains := make([]int32, TileRows*(steps%4)), []int16(nil)
			for i := range origins {
				origins[i], gains = int32(7*i), append(gains, int16(rng.IntN(5000)))
			}
			for k := range taps {
				taps[k] = int32(3 * k)
			}
			bank := NewFilters(taps, filters, scales)
			got := make([]float32, 2*bank.Len())
			bank.Pool(got, PairPixels(nil, pixels), origins, gains, bias)
			for j, filter := range filters {
				var above, below float64
				for i, origin := range origins {
					r := response(filter, pixels[origin:], taps, scales[j], gains[i])
					above, below = above+max(r-bias, 0), below+max(-r-bias, 0)
				}
				if float64(got[j]) != above || float64(got[bank.Len()+j]) != below {
					t.Fatalf("%d taps, filter %d: %v and %v, want %v and %v", steps, j, got[j], got[bank.Len()+j], above, below)
				}
			}
		}
	})
}

func TestMatchPatchesFindsTheNearestPatchWithinReach(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		for _, stride := range awkward[6:] {
			origins := []int32{0, 3, int32(2 * stride)}
			x, y := make([]byte, 2*(8*stride+20)), make([]byte, 2*(8*stride+20))
			for i := range x {
				x[i], y[i] = byte(rng.IntN(128)), byte(rng.IntN(128))
			}
			best, overall := make([]uint16, 3*Lanes), slices.Repeat([]uint16{25000}, 3*Lanes)
			MatchPatches(best, overall, x, y, origins, stride)
			for i, got := range best {
				want, corner := math.MaxUint16, int(origins[i/Lanes])+i%Lanes
				for shift := 0; shift < 25 && i%Lanes < RunPatches; shift++ {
					distance := 0
					for k := range 18 {
						d := int(x[2*(corner+(2+k/6)*stride+2)+k%6]) - int(y[2*(corner+(shift/5+k/6)*stride+shift%5)+k%6])
						distance += d * d
					}
					want = min(want, distance)
				}
				if i%Lanes >= RunPatches {
					want = 0
				}
				if int(got) != want || int(overall[i]) != min(want, 25000) {
					t.Fatalf("stride %d, place %d: %d and %d, want %d", stride, i, got, overall[i], want)
				}
			}
		}
	})
}

func TestRoughLogarithmsLieJustUnderTheTrueOnes(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range append(awkward, 1<<17) {
			m, mean, costs := randomInts(rng, 2, n), make([]int16, n), make([]uint16, RoundUp(min(n, 1000), Lanes))
			var residuals, logCosts float64
			for i, y := range m.Row(1) {
				residuals += math.Log2(1 + math.Pow(float64(m.Row(0)[i]-y)/128, 2))
			}
			for i := range costs {
				costs[i] = uint16(rng.Uint32())
				logCosts += math.Log2(1 + float64(costs[i])/4096)
			}
			for _, lack := range []float64{
				(residuals - LogResiduals(m.Row(0), m.Row(1), mean, 128, 1<<13)) / float64(n), (logCosts - LogCosts(costs, 4096)) / float64(len(costs)),
			} {
				if lack < 0 || lack > 0.091 {
					t.Errorf("length %d: %v bits short", n, lack)
				}
			}
			for i, y := range m.Row(1) {
				if mean[i] != (y+2)>>2 {
					t.Fatalf("a quarter of %d is %d", y, mean[i])
				}
			}
		}
	})
}

func TestElementwiseKernelsMatchTheirDefinitions(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		for _, n := range awkward {
			ints, floats := randomInts(rng, 1, n).Row(0), randomFloats(rng, 1, n).Row(0)
			scaled, sums, roots := slices.Clone(floats), slices.Repeat([]int64{7}, n), make([]int16, n)
			Scale(scaled, 0.3)
			addTo(sums, ints)
			Roots(roots, floats, 1<<19)
			for i, v := range ints {
				root := min(math.Sqrt(max(float64(floats[i])*(1<<19), 0)), Amplitude)
				if scaled[i] != 0.3*floats[i] || sums[i] != int64(7+v) || math.Abs(float64(roots[i])-root) > 0.501 {
					t.Fatalf("length %d, element %d: %v, %d, %d", n, i, scaled[i], sums[i], roots[i])
				}
			}
		}
	})
}

func TestGainsMatchEachPatchsVariance(t *testing.T) {
	const floor, scale = 40, 1 << 16
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		var c Contrast
		for range 200 {
			run := 1 + rng.IntN(32)
			stride, levels := run+3+rng.IntN(30), []int{1, 3, 4, 256}[rng.IntN(4)]
			pixels := make([]byte, stride*(8+rng.IntN(4)))
			for i := range pixels {
				pixels[i] = byte(255 - rng.IntN(levels))
			}
			if len(pixels)-(PatchRows-1)*stride-run+1 < Lanes {
				continue
			}
			for origin, gain := range c.Gains(pixels, stride, run, floor, scale) {
				var patch []float64
				for i := range PatchRows * run {
					patch = append(patch, float64(pixels[origin+i/run*stride+i%run]))
				}
				variance, want := stat.PopVariance(patch, nil), 0.0
				if variance > 1-1e-9 {
					want = scale / math.Sqrt(variance+floor)
				}
				if math.Abs(float64(gain)-want) > 0.51 {
					t.Fatalf("rows of %d, variance %v: got %d, want %v", run, variance, gain, want)
				}
			}
		}
	})
}

func TestFoldSumsSignedTerms(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		var signs Signs
		for i := range SignPeriod {
			signs[i] = int16(2*rng.IntN(2) - 1)
			signs[SignPeriod+i] = signs[i]
		}
		for trial := range 200 {
			src, got := randomInts(rng, 1, pick(rng)+trial%4/3*3*SignPeriod).Row(0), randomInts(rng, 1, pick(rng)).Row(0)
			sums := make([]int, len(got))
			for i, v := range src {
				sums[i%len(sums)] += int(v * signs[i%SignPeriod])
			}
			Fold(got, src, &signs, 0.25, 600)
			for j, sum := range sums {
				if int(got[j]) != min(max(sum/4, -600), 600) {
					t.Fatalf("%d into %d, element %d: a sum of %d gives %d", len(src), len(got), j, sum, got[j])
				}
			}
		}
	})
}

func TestLeakMatchesItsTwin(t *testing.T) {
	for _, n := range awkward {
		m := randomFloats(rand.New(rand.NewPCG(1, 2)), 2, n)
		want := slices.Clone(m.Data)
		leakPortable(want[:n], m.Row(1), 0.1)
		if Leak(m.Row(0), m.Row(1), 0.1); !slices.Equal(m.Data, want) {
			t.Errorf("length %d differs", n)
		}
	}
}

func TestDotMatchesItsTwin(t *testing.T) {
	for _, n := range awkward {
		if m := randomInts(rand.New(rand.NewPCG(1, 2)), 2, n); Dot(m.Row(0), m.Row(1)) != dotPortable(m.Row(0), m.Row(1)) {
			t.Errorf("length %d differs", n)
		}
	}
	if full := slices.Repeat([]int16{Amplitude}, 1<<14); Dot(full, full) != Amplitude*Amplitude<<14 {
		t.Error("it overflows")
	}
}

func reportRate(b *testing.B, operations float64) {
	b.ReportMetric(operations*float64(b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
}

func BenchmarkProduct(b *testing.B) {
	for _, n := range []int{128, 1024} {
		rng := rand.New(rand.NewPCG(1, 2))
		x, y, z := randomFloats(rng, n, n), randomFloats(rng, n, n), NewMatrix[float32](n, n)
		general := func(m Matrix[float32]) blas32.General {
			return blas32.General{Rows: n, Cols: n, Stride: m.RowStride, Data: m.Data}
		}
		run := func(name string, product func()) {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				for b.Loop() {
					product()
				}
				reportRate(b, 2*math.Pow(float64(n), 3))
			})
		}
		run("sketchd", func() { AddProduct(z, 1, x, y) })
		run("gonum", func() { blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, general(x), general(y), 1, general(z)) })
	}
}

func BenchmarkGram(b *testing.B) {
	for name, amplitude := range map[string]int16{"wide": Amplitude, "small": SmallAmplitude} {
		for _, n := range []int{1024, 4096} {
			b.Run(fmt.Sprintf("%s/%d", name, n), func(b *testing.B) {
				f, buffer, triangle := slices.Repeat([]int16{amplitude, -7}, n/2), NewGramBuffer(n), make([]int64, n*(n+1)/2)
				for b.Loop() {
					for range 2 * GramRows {
						if buffer.Add(f, triangle[:n]) {
							buffer.Flush(triangle)
						}
					}
					buffer.Flush(triangle)
				}
				reportRate(b, float64(2*GramRows*n*n))
			})
		}
	}
}

func BenchmarkCholesky(b *testing.B) {
	for _, n := range []int{1024, 4096} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			a, work := randomFloats(rand.New(rand.NewPCG(1, 2)), n, n), NewMatrix[float32](n, n)
			for i := range n {
				a.Row(i)[i] = float32(n)
			}
			for b.Loop() {
				copy(work.Data, a.Data)
				Cholesky(work)
			}
			reportRate(b, math.Pow(float64(n), 3)/3)
		})
	}
}

func TestExpAndLogMatchTheStandardLibrary(t *testing.T) {
	for x := -700.0; x < 700; x += 0.00731 {
		want := math.Exp(x)
		if got := Exp(x); !(math.Abs(got/want-1) < 1e-12) {
			t.Fatalf("Exp(%v) = %v, want %v", x, got, want)
		}
		if got := Log(want); !(math.Abs(got-x) < 1e-11) {
			t.Fatalf("Log(%v) = %v, want %v", want, got, x)
		}
	}
	if Exp(-701) != 0 || Exp(math.Inf(-1)) != 0 || Exp(0) != 1 || !math.IsNaN(Log(Exp(math.NaN()))) {
		t.Error("a special case is wrong")
	}
}

func TestSoftmaxMatchesMath(t *testing.T) {
	onEachPath(t, func(t *testing.T, rng *rand.Rand) {
		var s Searcher
		for range 200 {
			scores, sharpness := randomFloats(rng, 1, pick(rng)).Row(0), float32(math.Pow(10, 6*rng.Float64()-3))
			want, highest := 0.0, slices.Max(scores)
			for _, score := range scores {
				want += math.Exp(float64(sharpness * (score - highest)))
			}
			if got := s.Softmax(scores, sharpness); !(math.Abs(got/want-1) < 1e-5) {
				t.Fatalf("%d scores at %v: total %v, want %v", len(scores), sharpness, got, want)
			}
			if best := s.Best(nil, 1, 1, 1); len(best) != 1 || scores[best[0].Index] != highest || best[0].Gap() != 0 {
				t.Fatalf("the best is %v", best)
			}
		}
	})
}
