package join

import "slices"

// Expire drops what is older than twice the window at that time, which leaves partitions room to be read out of
// step, and what there is no room for. It must follow Settle.
func (t *Table) Expire(now int64) {
	for _, k := range t.openKeys() {
		for len(t.open[k]) > maxPerID {
			t.remove(t.open[k][0])
		}
		t.close(k)
	}
	for t.log.Head < t.log.End {
		f, next := t.log.frameAt(t.log.Head)
		if f.kind&hasMessage != 0 {
			old := now-f.time > 2*t.window
			if !old && t.bytes() <= t.maxBytes {
				return
			}
			if t.removeOldest(&f) && !old {
				t.Crowded++
			}
		}
		t.log.dropBefore(next)
	}
}

func (t *Table) bytes() int {
	const perID = 48 // in the index
	return int(t.log.End-t.log.Head) + perID*len(t.index)
}

// removeOldest takes out the entry whose message is the first frame of the log, and reports whether it was still there.
func (t *Table) removeOldest(f *frame) bool {
	if at, known := t.index[f.key]; known && at == t.log.Head { // nothing has happened to it
		if delete(t.index, f.key); f.kind&isVerdict != 0 {
			t.Unmatched++
		} else if f.kind&isLabeled == 0 {
			t.Expired++
		}
		return true
	}
	entries, _ := t.entries(f.key)
	at := slices.IndexFunc(entries, func(e *Entry) bool { return e.at == t.log.Head })
	if at < 0 {
		delete(t.open, f.key)
		return false
	}
	t.remove(entries[at])
	t.close(f.key)
	return true
}

// remove takes a record out together with its verdicts. A verdict that goes first leaves its label on its record.
func (t *Table) remove(e *Entry) {
	entries, leaving := t.open[e.key], []*Entry{e}
	if at := slices.Index(entries, e); !e.isVerdict {
		for i, verdict := range entries {
			if verdict.isVerdict && t.subject(entries, i) == e {
				leaving = append(leaving, verdict)
			}
		}
		if e.Learned == "" && len(leaving) == 1 {
			t.Expired++
		}
	} else if subject := t.subject(entries, at); subject == nil {
		t.Unmatched++
	} else {
		for i, verdict := range entries[:at] { // those that it overruled must not outlive it
			if verdict.isVerdict && t.subject(entries, i) == subject {
				leaving = append(leaving, verdict)
			}
		}
		subject.label = e.label
	}
	t.open[e.key] = slices.DeleteFunc(entries, func(e *Entry) bool { return slices.Contains(leaving, e) })
}
