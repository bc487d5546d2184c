package change

import (
	"slices"

	"specwarrant/internal/format/text"
)

// Nearest returns the number of the line of code with that text, white space squashed, that is nearest to line n. It is 0 if there is none.
func (s Source) Nearest(quote string, n int) int {
	index := s.index
	if index == nil {
		index = s.linesByText
	}
	lines := index()[quote]
	i, _ := slices.BinarySearch(lines, n)
	switch {
	case len(lines) == 0:
		return 0
	case i == len(lines), i > 0 && n-lines[i-1] <= lines[i]-n:
		return lines[i-1]
	}
	return lines[i]
}

func (s Source) linesByText() map[string][]int {
	numbers := map[string][]int{}
	for i, line := range s.Lines {
		if s.Code[i] {
			key := text.Squash(line)
			numbers[key] = append(numbers[key], i+1)
		}
	}
	return numbers
}
