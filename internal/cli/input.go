package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"specwarrant/internal/record/warrant"
)

// maxInput bounds a file that a command reads whole.
const maxInput = 4 << 20

// readInput reads a file that the user named.
func readInput(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, maxInput+1))
	if len(data) > maxInput {
		err = fmt.Errorf("%s is over %d MB", path, maxInput>>20)
	}
	return data, errors.Join(err, f.Close())
}

// parseInput reads a file that the user named, and names it in any error.
func parseInput[T any](path string, parse func([]byte) (T, error)) (value T, err error) {
	data, err := readInput(path)
	if err != nil {
		return value, err
	}
	value, err = parse(data)
	if err != nil {
		return value, fmt.Errorf("%s: %w", path, err)
	}
	return value, nil
}

func readKeys(path string) ([]string, error) { return parseInput(path, warrant.ParseKeys) }
