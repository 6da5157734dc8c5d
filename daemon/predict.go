package daemon

import (
	"bytes"
	_ "embed" // for the API's description
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/sketchd/sketchd/cascade"
	"github.com/sketchd/sketchd/record"
)

//go:embed openapi.yaml
var openAPI []byte

const (
	maxRequestRecords = 1000
	// Further requests wait, so that their bodies take no memory.
	maxRequests = 8
)

func serveOpenAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8") // which a browser shows
	_, _ = w.Write(openAPI)                                     // only the client's leaving can fail it
}

// withMessage reads a request's body and content type as a Kafka message.
func withMessage(use func(http.ResponseWriter, record.Message)) http.Handler {
	turns := make(chan struct{}, maxRequests)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-r.Context().Done():
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, record.MaxBytes))
		switch {
		case errors.As(err, new(*http.MaxBytesError)):
			http.Error(w, fmt.Sprintf("the body has more than %d bytes", record.MaxBytes), http.StatusRequestEntityTooLarge)
		case err != nil:
			http.Error(w, err.Error(), http.StatusBadRequest)
		default:
			use(w, record.Message{Value: body, Headers: []record.Header{{Key: record.HeaderContentType, Value: []byte(r.Header.Get("Content-Type"))}}})
		}
	})
}

func (d *Daemon) model() *cascade.Model {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.classifier.Model()
}

func (d *Daemon) servePredict(w http.ResponseWriter, m record.Message) {
	if r := record.Parse(m, d.config.Classifier.LabelField); r.Err == nil || !bytes.HasPrefix(bytes.TrimLeft(m.Value, "\ufeff \t\r\n"), []byte("[")) {
		predictions, encoded := d.predict(r)
		code := map[cascade.Status]int{cascade.Rejected: http.StatusUnprocessableEntity, cascade.NotReady: http.StatusServiceUnavailable}[predictions[0].Status]
		writeEncoded(w, max(code, http.StatusOK), encoded)
		return
	}
	switch messages, err := splitArray(bytes.TrimPrefix(m.Value, []byte("\ufeff"))); {
	case errors.Is(err, errTooManyRecords):
		http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
	case err != nil:
		http.Error(w, "the body is not a JSON array: "+err.Error(), http.StatusBadRequest)
	default:
		_, encoded := d.predict(new(record.Batch).Parse(messages, d.config.Classifier.LabelField)...)
		writeEncoded(w, http.StatusOK, fmt.Appendf(nil, "[%s]", encoded))
	}
}

// predict answers and counts the records, and encodes the predictions with commas between them.
func (d *Daemon) predict(records ...*record.Record) (predictions []cascade.Prediction, encoded []byte) {
	predictions = d.model().Predict(nil, records)
	d.metrics.countAnswers(predictions)
	for i, r := range records {
		encoded = append(predictions[i].AppendJSON(encoded, r), ',')
	}
	return predictions, bytes.TrimSuffix(encoded, []byte(","))
}

var errTooManyRecords = fmt.Errorf("a request may have at most %d records", maxRequestRecords)

func splitArray(array []byte) (messages []record.Message, err error) {
	if !json.Valid(array) {
		return nil, json.Unmarshal(array, new(struct{})) // which says where
	}
	decoder := json.NewDecoder(bytes.NewReader(array))
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		if len(messages) == maxRequestRecords {
			return nil, errTooManyRecords
		}
		var value json.RawMessage
		err = decoder.Decode(&value)
		messages = append(messages, record.Message{Value: value})
	}
	return messages, err
}
