package latent

import (
	"math"
	"math/rand/v2"
	"sync"

	"github.com/sketchd/sketchd/internal/kernel"
	"github.com/sketchd/sketchd/internal/parallel"
)

// pass is the memory of one pass of some records through a model.
type pass struct {
	up, down [MaxLayers][]trace
	// For each level: its values, the noise that drew them, and the networks' outputs for q and p.
	z, noise, q, p [MaxLayers + 1][]float32
	// The gradients by z and by a network's output.
	zGradient [MaxLayers + 1][]float32
	pGradient [MaxLayers][]float32
	qGradient []float32
	nats      []float64 // of each record
}

var passes = sync.Pool{New: func() any { return new(pass) }}

func (p *pass) load(records [][]byte) {
	p.z[0] = p.z[0][:0]
	for _, x := range records {
		for _, b := range x {
			p.z[0] = append(p.z[0], float32(valueOf(b)))
		}
	}
}

// infer draws each level from q. The noise of value j of a level is noise(level, j).
func (p *pass) infer(m *Model, records [][]byte, noise func(level, j int) float32) {
	p.load(records)
	p.nats = kernel.Grow(p.nats, len(records))
	clear(p.nats)
	for level := 1; level < len(m.sizes); level++ {
		size := m.sizes[level]
		p.q[level] = m.up[level-1].forward(&p.up[level-1], m.parameters, p.z[level-1])
		p.z[level], p.noise[level] = kernel.Grow(p.z[level], len(records)*size), kernel.Grow(p.noise[level], len(records)*size)
		for i := range p.z[level] {
			q, epsilon := logisticAt(p.q[level], i, leastLatentScale), noise(level, i%size)
			p.z[level][i], p.noise[level][i] = float32(q.mean+q.scale*float64(epsilon)), epsilon
			nats, _, _ := q.cost(float64(p.z[level][i]))
			p.nats[i/size] -= nats
		}
	}
}

// generate adds each level's cost under p, and keeps the gradients by the level and by p.
func (p *pass) generate(m *Model, records [][]byte) {
	top := len(m.down)
	for level, size := range m.sizes {
		p.zGradient[level] = kernel.Grow(p.zGradient[level], len(p.z[level]))
		if level < top {
			p.p[level] = m.down[level].forward(&p.down[level], m.parameters, p.z[level+1])
			p.pGradient[level] = kernel.Grow(p.pGradient[level], len(p.p[level]))
		}
		for r, x := range records {
			for i := r * size; i < (r+1)*size; i++ {
				var nats, byMean, byScale float64
				prior := p.prior(m, level, i)
				if level == 0 {
					nats, byMean, byScale = prior.binCost(x[i-r*size])
				} else {
					nats, byMean, byScale = prior.cost(float64(p.z[level][i]))
				}
				if p.nats[r], p.zGradient[level][i] = p.nats[r]+nats, flushed(-byMean); level < top {
					p.pGradient[level][2*i], p.pGradient[level][2*i+1] = flushed(byMean), flushed(byScale*prior.slope)
				}
			}
		}
	}
}

// flushed drops what would become a denormal number, on which products are slow.
func flushed(v float64) float32 {
	if math.Abs(v) < 1e-12 {
		return 0
	}
	return float32(v)
}

// prior returns p for value i of a level. The colours of a pixel vary together, so the network gives each but the
// first as an offset from the one before.
func (p *pass) prior(m *Model, level, i int) logistic {
	switch level {
	case len(m.down):
		return standard
	case 0:
		l := logisticAt(p.p[0], i, leastValueScale)
		if m.Channels > 1 && m.Width > 1 && uint32(i)%uint32(m.Channels) > 0 {
			l.mean += float64(p.z[0][i-1])
		}
		return l
	}
	return logisticAt(p.p[level], i, leastLatentScale)
}

// backward adds the gradient of the records' summed nats.
func (p *pass) backward(m *Model, gradient []float32) {
	for level, down := range m.down {
		kernel.AddScaled(p.zGradient[level+1], down.backward(p.down[level], m.parameters, gradient, p.pGradient[level], true), 1)
	}
	for level := len(m.up); level > 0; level-- {
		p.qGradient = kernel.Grow(p.qGradient, len(p.q[level]))
		for i, byZ := range p.zGradient[level] {
			q := logisticAt(p.q[level], i, leastLatentScale)
			p.qGradient[2*i], p.qGradient[2*i+1] = byZ, float32((float64(byZ*p.noise[level][i])-1/q.scale)*q.slope)
		}
		if below := m.up[level-1].backward(p.up[level-1], m.parameters, gradient, p.qGradient, level > 1); level > 1 {
			kernel.AddScaled(p.zGradient[level-1], below, 1)
		}
	}
}

func logisticNoise(random *rand.Rand) float32 {
	u := (float64(random.Uint32()) + 0.5) / (1 << 32)
	return float32(kernel.Log(u / (1 - u)))
}

// fixedNoise is the same for every record, so that a code length depends on the record and the model alone.
// It is stratified, so that its one draw is a typical one.
var fixedNoise = func() func(level, j int) float32 {
	const golden = 0.6180339887498949
	var table [1 << 12]float32
	for i := range table {
		_, u := math.Modf(float64(i)*golden + 0.5)
		table[i] = float32(math.Log(max(u, 1e-3) / max(1-u, 1e-3)))
	}
	return func(level, j int) float32 { return table[(997*level+j)%len(table)] }
}()

// passRecords records go through the networks together, and stay in the cache.
const passRecords = 12

// NELBO returns each record's negative evidence lower bound in bits, which is the mean length of its bits-back code.
func (m *Model) NELBO(records [][]byte) []float64 {
	bits := make([]float64, len(records))
	parallel.Chunks(len(records), passRecords, func(lo, hi int) {
		p := passes.Get().(*pass)
		defer passes.Put(p)
		p.infer(m, records[lo:hi], fixedNoise)
		p.generate(m, records[lo:hi])
		for i, nats := range p.nats {
			bits[lo+i] = nats / math.Ln2
		}
	})
	return bits
}

// Description is a record's first latents, and the rest of its code.
type Description struct {
	// Latents holds the posterior means of z_1.
	Latents []float32
	// rest is the bits of x given z_1, less those that come back from z_1.
	rest float64
}

// Describe returns the description of a record.
func (m *Model) Describe(record []byte) *Description {
	p := passes.Get().(*pass)
	defer passes.Put(p)
	first := Model{up: m.up[:1], sizes: m.sizes[:2], parameters: m.parameters}
	p.infer(&first, [][]byte{record}, fixedNoise)
	d := &Description{rest: p.nats[0]}
	p.p[0] = m.down[0].forward(&p.down[0], m.parameters, p.z[1])
	for i, b := range record {
		nats, _, _ := p.prior(m, 0, i).binCost(b)
		d.rest += nats
	}
	for i := range p.z[1] {
		d.Latents = append(d.Latents, p.q[1][2*i])
	}
	d.rest /= math.Ln2
	return d
}

// Given returns the bits of the record when the prior of z_1 is centred on a reference's latents.
func (d *Description) Given(reference *Description) float64 {
	const scale = 0.5
	nats := 0.0
	for i, z := range d.Latents {
		cost, _, _ := logistic{mean: float64(reference.Latents[i]), scale: scale}.cost(float64(z))
		nats += cost
	}
	return d.rest + nats/math.Ln2
}
