package cascade

import (
	"maps"
	"sync"
)

// fieldCounter counts a bounded number of names. It is safe for concurrent use, and nil counts nothing.
type fieldCounter struct {
	mutex  sync.Mutex
	byName map[string]int64
}

func (c *fieldCounter) add(names []string) {
	const most = 100
	if c == nil || len(names) == 0 {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byName == nil {
		c.byName = map[string]int64{}
	}
	for _, name := range names {
		if len(c.byName) < most || c.byName[name] > 0 {
			c.byName[name]++
		}
	}
}

func (c *fieldCounter) counts() map[string]int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	counts := map[string]int64{}
	maps.Copy(counts, c.byName)
	return counts
}
