package daemon

// liveWindow is the number of recent tests behind live accuracy.
const liveWindow = 1000

// liveAccuracy scores labeled records that were tested before they were learned.
type liveAccuracy struct {
	tested             int64
	right, sketchRight [liveWindow]bool
}

func (a *liveAccuracy) add(right, sketchRight bool) {
	a.right[a.tested%liveWindow], a.sketchRight[a.tested%liveWindow] = right, sketchRight
	a.tested++
}

// Live is the accuracy on the last labeled records that were tested before they were learned.
type Live struct {
	Tested         int64   `json:"tested"`
	Accuracy       float64 `json:"accuracy"`
	SketchAccuracy float64 `json:"sketch_accuracy"`
}

// summary is nil before any test.
func (a *liveAccuracy) summary() *Live {
	if a.tested == 0 {
		return nil
	}
	share := func(outcomes []bool) (sum float64) {
		for _, right := range outcomes {
			if right {
				sum++
			}
		}
		return sum / float64(min(a.tested, liveWindow))
	}
	return &Live{a.tested, share(a.right[:]), share(a.sketchRight[:])}
}
