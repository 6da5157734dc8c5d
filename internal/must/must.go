// Package must is for errors that only a mistake in the program could cause, and for tests.
package must

// Have returns the value, and panics if there is an error.
func Have[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
