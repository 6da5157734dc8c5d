package kernel

// Coarse is a set of long vectors, rounded to bytes from −63 to 63 that count in steps of 8. A search among long
// vectors waits for memory. This one reads only the elements at which the query is not 0.
type Coarse struct {
	// A panel holds coarseWidth vectors, element after element, each plus coarseZero.
	panels        []uint8
	squares       []int32 // of the vectors' lengths
	length, count int
}

const (
	coarseBits  = 3
	coarseStep  = 1 << coarseBits
	coarseZero  = 64
	coarseWidth = 2 * Lanes
)

func coarsen(v int16) int32 {
	return min(max((int32(v)+coarseStep/2)>>coarseBits, 1-coarseZero), coarseZero-1)
}

// coarsePlace returns where in a panel's row vector j lies. The shuffles of a product undo that order.
func coarsePlace(j int) int { return j&4<<2 | j&16>>1 | j&3<<1 | j&8>>3 }

// NewCoarse returns room for count vectors, each of which is to be set once.
func NewCoarse(count, length int) *Coarse {
	padded := RoundUp(count, coarseWidth)
	return &Coarse{make([]uint8, padded*length), make([]int32, padded), length, count}
}

// Set rounds v into vector j.
func (c *Coarse) Set(j int, v []int16) {
	column, square := c.panels[j&^(coarseWidth-1)*c.length+coarsePlace(j):], int32(0)
	for k, x := range v {
		rounded := coarsen(x)
		column[k*coarseWidth], square = uint8(rounded+coarseZero), square+rounded*rounded
	}
	c.squares[j] = coarseStep * coarseStep * square
}

// CoarseQuery is a vector to be sought in a Coarse. Its zero value is ready for Set.
type CoarseQuery struct {
	terms   []coarseTerm
	base    int32 // what each distance has beside the vector's square and its product
	length  int
	marks   marks
	nonzero []int32
}

// coarseTerm is four elements.
type coarseTerm struct {
	rows   [4]int32   // their offsets in a panel
	values [2][4]int8 // each two of them, twice over
}

// Set rounds x as the vectors were.
func (q *CoarseQuery) Set(x []int16) {
	q.nonzero = q.marks.setAbove(x, 0).indices(q.nonzero)
	q.terms, q.base, q.length = Grow(q.terms, len(q.nonzero)/4+1), 0, len(x)
	q.terms[len(q.terms)-1] = coarseTerm{}
	for i, k := range q.nonzero {
		t, v := &q.terms[i>>2], coarsen(x[k])
		t.rows[i&3], t.values[i>>1&1][i&1], t.values[i>>1&1][2+i&1] = k*coarseWidth, int8(v), int8(v)
		q.base += coarseStep * coarseStep * v * (v + 2*coarseZero)
	}
}

// NearestCoarse is Nearest for long vectors.
func (s *Searcher) NearestCoarse(dst []Neighbour, c *Coarse, q *CoarseQuery, k int, within int32) []Neighbour {
	require(q.length == c.length && c.count > 0)
	s.distances = Grow(s.distances, len(c.squares))
	active.coarseDistances(s.distances, c.squares, c.panels, q.terms, q.base)
	return s.nearestOf(dst, c.count, k, within)
}

func coarseDistancesPortable(dst, squares []int32, panels []uint8, terms []coarseTerm, base int32) {
	panelBytes := len(panels) / len(dst) * coarseWidth
	for first := 0; first < len(dst); first, panels = first+coarseWidth, panels[panelBytes:] {
		var products [coarseWidth]int32
		for _, t := range terms {
			for i, row := range t.rows {
				x := int32(t.values[i/2][i%2])
				for place, y := range panels[row:][:coarseWidth] {
					products[place] += x * int32(y)
				}
			}
		}
		for j := range products {
			dst[first+j] = base + squares[first+j] - 2*coarseStep*coarseStep*products[coarsePlace(j)]
		}
	}
}
