// Command inprocess learns a training file and answers a test file through the Go API, from bytes in memory.
// It prints the accuracy, the records a CPU-second of each part, and the growth of the heap as JSON.
//
//	inprocess TRAIN TEST [KEY=VALUE...]
package main

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/config"
	"github.com/sketchd/sketchd/internal/must"
	"github.com/sketchd/sketchd/record"
	"github.com/sketchd/sketchd/record/datafile"
)

const batchRecords, leastSeconds = 2048, 2

func cpuSeconds() float64 {
	var usage syscall.Rusage
	must.Have(0, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

func heapMegabytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

func read(path string) (messages []record.Message) {
	for m, err := range datafile.Read(path, datafile.Options{}) {
		messages = append(messages, must.Have(m, err))
	}
	return messages
}

func main() {
	train, test := read(os.Args[1]), read(os.Args[2])
	classifier := must.Have(cascade.New(must.Have(config.Load(config.Sources{Overrides: os.Args[3:]})).Classifier))
	var batch record.Batch
	before := heapMegabytes()
	start := cpuSeconds()
	for messages := range slices.Chunk(train, batchRecords) {
		classifier.Learn(batch.Parse(messages, "label"))
	}
	model := classifier.Fit()
	learning, answered, right := cpuSeconds()-start, 0.0, 0.0
	var predictions []cascade.Prediction
	for start = cpuSeconds(); cpuSeconds()-start < leastSeconds; {
		for messages := range slices.Chunk(test, batchRecords) {
			records := batch.Parse(messages, "label")
			predictions = model.Predict(predictions, records)
			for i, r := range records {
				if answered++; predictions[i].Label == r.Label {
					right++
				}
			}
		}
	}
	answering, megabytes := cpuSeconds()-start, heapMegabytes()-before
	runtime.KeepAlive([]any{classifier, train, test})
	must.Have(0, json.NewEncoder(os.Stdout).Encode(map[string]any{
		"learned": len(train), "accuracy": right / answered, "megabytes": megabytes,
		"learning": float64(len(train)) / learning, "answering": answered / answering,
	}))
}
